// A state's resource blocks, in an order in which each follows those that it depends on.
import { type ModuleStep, parseModule, withoutKeys } from './addresses.ts';
import type { StateFile, StateObject, StateResource } from './state-file.ts';

/** A `resource` or `data` block, in one instance of its module. */
export interface Block {
  address: string;
  resource: StateResource;
  modules: ModuleStep[];
  /** All that it rests on, directly or not, as Terraform records it. Each comes before it. */
  dependencies: Set<Block>;
  /** The managed ones that it does not already reach through another. */
  direct: Block[];
  /** What its deposed objects rested on. */
  formerDependencies: Set<Block>;
}

const isCurrent = (object: StateObject): boolean => !object.deposed;
const isDeclared = ({ resource }: Block): boolean => resource.mode === 'managed' && resource.instances.some(isCurrent);
const joined = (...parts: string[]): string => parts.filter(Boolean).join('.');

function blockOf(resource: StateResource): Block {
  const { module, mode, type, name } = resource;
  const address = joined(module, mode === 'data' ? mode : '', type, name);
  const modules = parseModule(module);
  return { address, resource, modules, dependencies: new Set(), direct: [], formerDependencies: new Set() };
}

/** Gives the blocks that a dependency names. It names no instance of a module, and inside one it means that one. */
function finderOf(blocks: Block[]): (user: Block, dependency: string) => Block[] {
  const index = new Map<string, Block[]>();
  for (const block of blocks) {
    for (const scope of ['', ...block.modules.map(({ address }) => address)]) {
      const key = `${scope} ${withoutKeys(block.address)}`;
      if (!index.get(key)?.push(block)) index.set(key, [block]);
    }
  }
  return (user, dependency) => {
    const wanted = withoutKeys(dependency);
    const shared = user.modules.findLast(({ address }) => wanted.startsWith(`${withoutKeys(address)}.`));
    return index.get(`${shared?.address ?? ''} ${wanted}`) ?? [];
  };
}

function link(blocks: Block[]): void {
  const find = finderOf(blocks);
  const named = (block: Block, objects: StateObject[]): Set<Block> => {
    const addresses = objects.flatMap(({ dependencies, depends_on }) => [
      ...dependencies,
      ...depends_on.map((address) => joined(block.resource.module, address)),
    ]);
    const found = [...new Set(addresses)].flatMap((address) => find(block, address));
    return new Set(found.filter((other) => other !== block));
  };
  for (const block of blocks) {
    const { instances } = block.resource;
    block.dependencies = named(block, instances.filter(isCurrent));
    block.formerDependencies = named(
      block,
      instances.filter((object) => !isCurrent(object)),
    );
  }
}

/** An apply that broke off can leave stale dependencies that form a cycle. The one that closes it is dropped. */
function inOrder(blocks: Block[]): Block[] {
  const ordered = new Set<Block>();
  const open = new Set<Block>();
  // Depth first with a stack of our own, since a chain can be as long as the state is big.
  const path: { block: Block; next: Iterator<Block> }[] = [];
  const enter = (block: Block): void => {
    open.add(block);
    path.push({ block, next: block.dependencies.values() });
  };
  for (const start of blocks) {
    if (!ordered.has(start)) enter(start);
    for (let top = path.at(-1); top; top = path.at(-1)) {
      const { done, value } = top.next.next();
      if (done) {
        path.pop();
        open.delete(top.block);
        ordered.add(top.block);
      } else if (open.has(value)) top.block.dependencies.delete(value);
      else if (!ordered.has(value)) enter(value);
    }
  }
  return [...ordered];
}

function findDirect(blocks: Block[]): void {
  const places = new Map(blocks.map((block, place) => [block, place]));
  for (const block of blocks) {
    for (const used of [...block.dependencies].filter(({ resource }) => resource.mode === 'data'))
      for (const behind of used.dependencies) block.dependencies.add(behind);
    const reached = new Set<Block>();
    const latestFirst = [...block.dependencies].sort((a, b) => (places.get(b) ?? 0) - (places.get(a) ?? 0));
    for (const used of latestFirst.filter(isDeclared)) {
      if (reached.has(used)) continue;
      block.direct.unshift(used);
      for (const behind of used.dependencies) reached.add(behind);
    }
  }
}

export function orderedBlocks(state: StateFile): Block[] {
  const stored = state.resources.filter(({ mode, instances }) => mode !== 'ephemeral' && instances.length > 0);
  const blocks = stored.map(blockOf);
  link(blocks);
  const ordered = inOrder(blocks);
  findDirect(ordered);
  return ordered;
}
