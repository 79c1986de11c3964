// The parts of one pass, wired together.
import { Approval } from './approval.ts';
import { Conversation } from './conversation.ts';
import { Deletions } from './deletions.ts';
import { type Delivery, Dispatcher } from './dispatch.ts';
import { Lifecycle } from './lifecycle.ts';
import { ProviderChecks } from './provider-checks.ts';
import { Providers } from './providers.ts';
import { Refresh } from './refresh.ts';
import { Registry } from './registry.ts';
import { type RunInputs, Scope } from './scope.ts';
import type { Tables } from './tables.ts';
import { Twins } from './twins.ts';

export class Parts {
  readonly scope: Scope;
  readonly approval: Approval;
  readonly dispatcher: Dispatcher;
  readonly deletions: Deletions;
  readonly checks: ProviderChecks;
  readonly twins: Twins;
  readonly providers: Providers;
  readonly refresh: Refresh;
  readonly lifecycle: Lifecycle;
  readonly registry: Registry;
  readonly conversation: Conversation;

  constructor(inputs: RunInputs, tables: Tables, deliver: (delivery: Delivery) => void) {
    const scope = new Scope(inputs, tables);
    const approval = new Approval(scope);
    const dispatcher = new Dispatcher(scope, deliver);
    const checks = new ProviderChecks(scope, dispatcher, approval);
    const providers = new Providers(scope, dispatcher, checks);
    this.twins = new Twins(scope, dispatcher);
    this.deletions = new Deletions(scope, dispatcher, approval, this.twins);
    this.refresh = new Refresh(scope, dispatcher, approval);
    const lifecycle = new Lifecycle(
      { scope, dispatcher, approval, refresh: this.refresh, foresee: (urn) => this.conversation.foresee(urn) },
      this.deletions,
      checks,
    );
    this.registry = new Registry({
      scope,
      dispatcher,
      providers,
      lifecycle,
      deletions: this.deletions,
      approval,
      defaultConfig: (name) => this.conversation.providerConfig(name),
      textConfig: () => this.conversation.textConfig(),
    });
    this.conversation = new Conversation(scope, dispatcher, approval, this.registry);
    this.scope = scope;
    this.approval = approval;
    this.dispatcher = dispatcher;
    this.checks = checks;
    this.providers = providers;
    this.lifecycle = lifecycle;
  }
}
