// Signs the links by which a worker fetches its bundles and plugins. It has no right to read them in any other way.
import { LINK_SECONDS } from '../../model/limits.ts';
import { NO_BUNDLE } from '../../model/runs.ts';
import { keyOfUpload, type Shelves, uploadName } from '../../model/shelves.ts';
import type { TicketPayload } from '../../model/steps.ts';
import { own } from '../../model/values.ts';
import type { CoordinatorServices } from '../context.ts';

/** The names by which a worker knows what a payload needs. */
function namesIn(
  { bundle, dependencies, interpreter, pin, pins = pin ? [pin] : [] }: TicketPayload,
  platforms: string[] | undefined,
): string[] {
  const bundles = [bundle, dependencies ?? []].flat().filter((hash) => hash !== NO_BUNDLE);
  const plugins = [...pins, ...(interpreter ? [interpreter] : [])].flatMap(({ artifact }) =>
    artifact.kind === 'store'
      ? (platforms ?? Object.keys(artifact.sha256)).flatMap((each) => own(artifact.sha256, each) ?? [])
      : [],
  );
  return [...bundles.map((hash) => uploadName('bundle', hash)), ...plugins.map((hash) => uploadName('plugin', hash))];
}

/** One is made for each turn. A turn is far shorter than a link lasts, so it signs each object once. */
export class Links {
  readonly #services: CoordinatorServices;
  readonly #shelves: Shelves;
  readonly #signed = new Map<string, Promise<string>>();
  /** By ticket: the names whose links this turn has sent. */
  readonly #sent = new Map<string, Set<string>>();
  readonly #untilMs: number;

  constructor(services: CoordinatorServices, shelves: Shelves) {
    this.#services = services;
    this.#shelves = shelves;
    this.#untilMs = services.clock.nowMs() + LINK_SECONDS * 1000;
  }

  /** A link is long, and each write of a ticket's record pays for it. So an addition leaves out those that its ticket has. */
  async addTo(payload: TicketPayload, ticket: string, { isAddition }: { isAddition: boolean }): Promise<TicketPayload> {
    const { store, platform } = this.#services;
    const sent = (isAddition && this.#sent.get(ticket)) || new Set<string>();
    const names = namesIn(payload, platform ? [platform] : undefined).filter((name) => !sent.has(name));
    for (const name of names) {
      sent.add(name);
      if (!this.#signed.has(name)) this.#signed.set(name, store.linkTo(keyOfUpload(name, this.#shelves)));
    }
    // A worker may have the ticket from an earlier message, whose links are older, so only an addition is sure to arrive.
    if (isAddition) this.#sent.set(ticket, sent);
    const links = await Promise.all(names.map(async (name) => [name, await this.#signed.get(name)]));
    return { ...payload, links: Object.fromEntries(links), linksUntilMs: this.#untilMs };
  }
}
