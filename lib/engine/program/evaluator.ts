// The program as it runs inside the coordinator, and the questions that the engine can put to it. The program is not
// stored. After a recovery it starts from the top, and what it has asked before is answered from the ledger.

import type { Resource } from '../../model/checkpoint.ts';
import { type Diagnostic, errorDiagnostic, messageOf, UserError } from '../../model/diagnostics.ts';
import type { Urn } from '../../model/names.ts';
import type { BlockGraph, Fate, Foresight, Program, ProgramRequest, RunFacts } from '../../model/program.ts';
import type { DestroyProvisioner } from '../../model/provisioners.ts';
import type { Answer, TextConfig } from '../../model/sessions.ts';
import { mapValues, own, type ValueMap } from '../../model/values.ts';
import type { PassContext } from '../pass.ts';
import type { WrittenFiles } from './written-files.ts';

export class Evaluator {
  readonly #pass: PassContext;
  readonly #writtenFiles: WrittenFiles;
  #program: Program | undefined;

  constructor(pass: PassContext, writtenFiles: WrittenFiles) {
    this.#writtenFiles = writtenFiles;
    this.#pass = pass;
  }

  start(): ProgramRequest[] {
    return this.#ask((program) => program.start()) ?? [];
  }

  /** Gives the requests that the answer has made possible. */
  answer(key: string, answer: Answer): ProgramRequest[] {
    return this.#ask((program) => program.answer(key, answer)) ?? [];
  }

  providerConfig(packageName: string): ValueMap {
    return this.#ask((program) => program.providerConfig(packageName)) ?? {};
  }

  providerMeta(urn: Urn, packageName: string): ValueMap | undefined {
    return this.#pass.followsGraph ? this.#ask((program) => program.providerMeta?.(urn, packageName)) : undefined;
  }

  textConfig(): TextConfig {
    return this.#ask((program) => program.textConfig?.()) ?? {};
  }

  renames(): ReadonlyMap<Urn, Urn> {
    return this.#ask((program) => program.renames?.()) ?? new Map();
  }

  /**
   * What the program is going to ask for a resource that it has not registered yet. A YAML program can tell, in
   * languages/yaml/lookahead.ts. A program that runs in a session cannot, and then a cascade goes by the old record.
   */
  foresee(urn: Urn): Foresight | undefined {
    const { inventory } = this.#pass;
    const future = this.#ask((program) => program.foresee(urn));
    const isComponent = (used: Urn): boolean => inventory.original(inventory.liveSlot(used))?.custom === false;
    // Only the old record can tell which of a component's children a property rests on.
    const old = inventory.original(inventory.liveSlot(urn));
    const withChildren = (used: Urn[], name: string): Urn[] =>
      used.some(isComponent) ? [...used, ...(own(old?.propertyDependencies, name) ?? [])] : used;
    return future && { ...future, propertyDependencies: mapValues(future.propertyDependencies, withChildren) };
  }

  /** Undefined if there is no program that can say. */
  fateOf(resource: Resource): Fate | undefined {
    return this.#ask((program) => program.fateOf?.(resource));
  }

  blockGraph(): BlockGraph | undefined {
    return this.#ask((program) => program.blockGraph?.());
  }

  countDestroyProvisioners(resource: Resource): number {
    return this.#ask((program) => program.destroyProvisioners?.(resource).length) ?? 0;
  }

  /** Undefined if the program has thrown. */
  destroyProvisioner(resource: Resource, number: number): DestroyProvisioner | undefined {
    return this.#ask((program) => program.destroyProvisioners?.(resource)[number]?.());
  }

  /** A broken program must not keep a stack from being destroyed or refreshed, so there its errors are only warnings. */
  report(diagnostic: Diagnostic): void {
    const isHarmless = diagnostic.severity === 'error' && !this.#needsWholeProgram;
    this.#pass.report(isHarmless ? { ...diagnostic, severity: 'warning' } : diagnostic);
  }

  get #needsWholeProgram(): boolean {
    const { program } = this.#pass.rules;
    return program === 'deployed' || program === 'checked';
  }

  get #facts(): RunFacts {
    const pass = this.#pass;
    const { inputs, tables } = pass;
    return {
      kind: inputs.work.kind,
      isPlan: pass.planning,
      options: pass.options,
      recorded: inputs.base.resources,
      times() {
        const nowMs = pass.status.beganAtMs ?? 0;
        const planned = (inputs.untrustedPlan ?? inputs.savedPlan ?? tables.plan).get('began')?.values?.atMs;
        return { nowMs, plannedAtMs: typeof planned === 'number' ? planned : nowMs };
      },
      hash: (text) => pass.hash(`program ${text}`),
      showsSecret: (name) => pass.secrets.isInName(name),
    };
  }

  /** A program that throws has failed. It must never take the coordinator down, or the run could not end. */
  #ask<T>(question: (program: Program) => T): T | undefined {
    const { inputs, tables, secrets } = this.#pass;
    if (!inputs.program) return undefined;
    try {
      this.#program ??= inputs.program.source.instantiate({
        stack: inputs.stack,
        config: inputs.program.config,
        packages: Object.fromEntries(tables.packages.entries()),
        scope: this.#needsWholeProgram ? 'all' : 'providers',
        written: inputs.files && ((site) => this.#writtenFiles.seenFrom(site)),
        disclose: (text) => secrets.disclose(text),
        run: this.#facts,
      });
      return question(this.#program);
    } catch (error) {
      const fault = errorDiagnostic(
        'The program could not be evaluated',
        `This is a fault in updraft: ${messageOf(error)}`,
      );
      for (const diagnostic of error instanceof UserError ? error.diagnostics : [fault]) this.report(diagnostic);
      this.#pass.setStatus({ program: 'failed' });
      return undefined;
    }
  }
}
