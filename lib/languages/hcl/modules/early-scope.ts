// What can be known of a module before anything runs: its variables, its locals and its paths. All else is unknown.
// This serves the sources of modules, and the search for the files that a program reads.
import { Problems } from '../../project/places.ts';
import type { RootInputs } from '../config/configuration.ts';
import type { ModuleCall, ModuleTree, Variable } from '../config/declarations.ts';
import { evaluate } from '../expressions/evaluate.ts';
import { plainHost } from '../expressions/host.ts';
import { type Host, type HostFiles, Mistake, type Scope } from '../expressions/scope.ts';
import type { Expression, Reference } from '../syntax/ast.ts';
import { conform, readConstraint } from '../values/constraints.ts';
import { DYNAMIC } from '../values/types.ts';
import { EPHEMERAL, isNull, SENSITIVE, stringVal, unknownVal, type Val, withMarks } from '../values/value.ts';

const UNKNOWN = unknownVal(DYNAMIC);
/** A longer chain of locals and variables is unknown, so that it cannot overflow the stack. */
const MAX_CHAIN = 100;

/** What the scopes of one program share. */
interface World {
  host: Host;
  workspace: Val;
  chain: number;
}

export class EarlyScope implements Scope {
  readonly tree: ModuleTree;
  readonly host: Host;
  readonly #world: World;
  readonly #argument: (name: string) => Val | undefined;
  /** By `var.NAME` or `local.NAME`. */
  #known = new Map<string, Val>();
  /** By `each.key`, `each.value` or `count.index`. */
  #bound: Record<string, Val> = {};

  private constructor(tree: ModuleTree, world: World, argument: (name: string) => Val | undefined) {
    this.tree = tree;
    this.host = world.host;
    this.#world = world;
    this.#argument = argument;
  }

  /** Without `inputs`, every variable of the root module is unknown. */
  static ofRoot(tree: ModuleTree, inputs: RootInputs | undefined, files: HostFiles): EarlyScope {
    const host = plainHost({ files, callProvider: () => UNKNOWN });
    const world = { host, workspace: inputs ? stringVal(inputs.workspace) : UNKNOWN, chain: 0 };
    return new EarlyScope(tree, world, (name) => (inputs ? inputs.variables.get(name)?.value : UNKNOWN));
  }

  enter(call: ModuleCall, child: ModuleTree): EarlyScope {
    return new EarlyScope(child, this.#world, (name) => {
      const argument = call.arguments.get(name);
      return argument && this.evaluate(argument.value);
    });
  }

  /** The scope of one instance of a block. */
  bind(names: Record<string, Val>): EarlyScope {
    const scope = new EarlyScope(this.tree, this.#world, this.#argument);
    scope.#known = this.#known;
    scope.#bound = names;
    return scope;
  }

  evaluate(expression: Expression): Val {
    return evaluate(expression, this);
  }

  /** A mistake makes the value unknown. The run will report it, if it is still one then. */
  attempt(expression: Expression): Val {
    try {
      return this.evaluate(expression);
    } catch (error) {
      if (error instanceof Mistake) return UNKNOWN;
      throw error;
    }
  }

  /** The value of one of the module's variables. A mistake makes it unknown. */
  variable(name: string): Val {
    try {
      return this.#valueOf('var', name) ?? UNKNOWN;
    } catch (error) {
      if (error instanceof Mistake) return UNKNOWN;
      throw error;
    }
  }

  lookUp({ name, steps }: Reference): { value: Val; used: number } {
    const [step] = steps;
    const value = step?.kind === 'attribute' ? this.#valueOf(name, step.name) : undefined;
    return value ? { value, used: 1 } : { value: UNKNOWN, used: steps.length };
  }

  #valueOf(kind: string, name: string): Val | undefined {
    const [key, { module, path }] = [`${kind}.${name}`, this.tree];
    if (key === 'path.module') return stringVal(path);
    if (key === 'path.root') return stringVal('.');
    if (key === 'path.cwd') return stringVal(this.host.files.cwd);
    if (key === 'terraform.workspace' || key === 'tofu.workspace') return this.#world.workspace;
    const local = kind === 'local' ? module.locals.get(name) : undefined;
    if (local) return this.#once(key, () => this.evaluate(local.value));
    const variable = kind === 'var' ? module.variables.get(name) : undefined;
    return variable ? this.#once(key, () => this.#variable(variable)) : this.#bound[key];
  }

  #variable(variable: Variable): Val {
    let value = this.#argument(variable.name);
    if (!value || (isNull(value) && !variable.nullable))
      value = variable.default ? this.evaluate(variable.default) : UNKNOWN;
    value = withMarks(value, (variable.sensitive ? SENSITIVE : 0) | (variable.ephemeral ? EPHEMERAL : 0));
    return variable.type ? conform(value, readConstraint(variable.type, new Problems())) : value;
  }

  #once(key: string, compute: () => Val): Val {
    const known = this.#known.get(key);
    if (known || this.#world.chain >= MAX_CHAIN) return known ?? UNKNOWN;
    // The value stays unknown if it refers to itself, or has a mistake.
    this.#known.set(key, UNKNOWN);
    this.#world.chain++;
    try {
      const value = compute();
      this.#known.set(key, value);
      return value;
    } finally {
      this.#world.chain--;
    }
  }
}
