// Why a run was made, by whom and from what.
import type { JSX } from 'preact';
import { runPage } from '../../contract/links.ts';
import type { RunInfo } from '../../contract/runs.ts';
import { describeCommit } from '../../display/results.ts';
import type { PluginUsed } from '../../display/steps.ts';
import { timestamp, visible } from '../../display/text.ts';
import { localPackageName } from '../../model/names.ts';
import type { Provenance } from '../../model/runs.ts';
import { Facts, Section } from '../parts/layout.tsx';

function Build({ system, build, pullRequest, url = '' }: NonNullable<Provenance['ci']>): JSX.Element {
  const parts = [system, build && `build ${build}`, pullRequest && `pull request ${pullRequest}`];
  const text = visible(parts.filter(Boolean).join(', ') || url);
  // The client says it, and the service does not check it.
  return /^https?:\/\//.test(url) ? (
    <a href={url} rel="noreferrer">
      {text}
    </a>
  ) : (
    <span>{text}</span>
  );
}

export function RunFacts({ run, plugins }: { run: RunInfo; plugins: PluginUsed[] }): JSX.Element {
  const { id, author, coauthors, cause, approvedBy, follows, provenance, createdAtMs, outside } = run;
  const used = new Set(plugins.map((plugin) => visible(`${localPackageName(plugin.package)} ${plugin.version}`)));
  const facts = {
    Cause: cause && visible(cause),
    Author: author + (outside ? ', with the pulumi CLI' : ''),
    'Also counts as author': coauthors && visible(coauthors.join(', ')),
    'Approved by': approvedBy,
    Submitted: timestamp(createdAtMs),
    Plan: follows && <a href={runPage(follows)}>The run that made it</a>,
    Commit: provenance?.git && visible(describeCommit(provenance.git)),
    CI: provenance?.ci && <Build {...provenance.ci} />,
    Plugins: [...used].sort().join(', '),
    Id: <code class="whole">{id}</code>,
  };
  return (
    <Section title="Details">
      <Facts facts={facts} />
    </Section>
  );
}
