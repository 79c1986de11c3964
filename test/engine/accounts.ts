// A cloud of several accounts, in which an object's id is its name and a create overwrites what is there.
import { UserError } from '../../lib/model/diagnostics.ts';
import type { Provider, ResourceState } from '../../lib/model/provider.ts';
import { reveal, type ValueMap } from '../../lib/model/values.ts';
import type { TestStack } from './harness.ts';

export class Accounts {
  /** By `ACCOUNT/KEY`. */
  readonly objects = new Map<string, ValueMap>();
  /** As `OPERATION ACCOUNT/KEY`. */
  readonly changes: string[] = [];
  reads = 0;
  /** Where the variables and the role lead a provider whose settings name no account. */
  ambient = '111';
  hasArns = true;
  /** As with `local_file`, whose id is a hash of its content, and which reads as gone once that is overwritten. */
  idIsContent = false;
  /** As with a policy attachment. */
  idIsRandom = false;
  /** Changes, spelled as above, that fail. */
  failing: string[] = [];
  #made = 0;

  constructor(stack: TestStack) {
    stack.wrap = (provider, _name, config) => this.#provider(provider, reveal(config) as ValueMap);
  }

  #provider(inner: Provider, config: ValueMap): Provider {
    const account = String(config.account ?? this.ambient);
    const at = (inputs: ValueMap) => `${account}/${reveal(inputs.key)}`;
    const change = (call: string) => {
      if (this.failing.includes(call)) throw new UserError('The provider refuses');
      this.changes.push(call);
    };
    const stateOf = (id: string, inputs: ValueMap): ResourceState => ({
      id,
      inputs,
      outputs: { ...inputs, ...(this.hasArns && { arn: `arn:aws:mock:north:${account}:${inputs.key}` }) },
    });
    const idOf = ({ key, value }: ValueMap) =>
      this.idIsContent ? `sha0${value}` : this.idIsRandom ? `${key}-9${++this.#made}` : String(key);
    return {
      checkConfig: inner.checkConfig,
      plan: async (request) => ({
        ...(await inner.plan(request)),
        ...(request.old && { outputs: stateOf(request.old.id, request.inputs).outputs }),
        apply: async () => {
          const { inputs, old } = request;
          change(`${old ? 'update' : 'create'} ${at(inputs)}`);
          this.objects.set(at(inputs), inputs);
          return stateOf(old && !this.idIsContent ? old.id : idOf(inputs), inputs);
        },
      }),
      delete: async ({ old }) => {
        change(`delete ${at(old.inputs)}`);
        this.objects.delete(at(old.inputs));
      },
      refresh: async ({ old }) => {
        this.reads++;
        const object = this.objects.get(at(old.inputs));
        return object && !(this.idIsContent && idOf(object) !== old.id) ? stateOf(old.id, object) : undefined;
      },
      find: async ({ id }) => this.objects.has(`${account}/${id}`) && stateOf(id, this.objects.get(`${account}/${id}`)),
    } as Provider;
  }
}
