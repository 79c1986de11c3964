// The buttons that approve, reject and cancel a run. The page does not work out who may press them: the service says
// what it would refuse, and why.
import type { ComponentChildren, JSX } from 'preact';
import { useRef, useState } from 'preact/hooks';
import { runPage } from '../../contract/links.ts';
import type { RunStatus } from '../../contract/runs.ts';
import { describeReach } from '../../display/counts.ts';
import { formatStackName } from '../../model/names.ts';
import { CancelSchema, MAX_MESSAGE_LENGTH } from '../../model/runs.ts';
import { useAction } from '../action.ts';
import { navigate } from '../address.ts';
import { call } from '../api.ts';
import { Notice, Problem } from '../parts/notices.tsx';
import { capitalized, Prose } from '../parts/words.tsx';
import { ChangeCounts } from './labels.tsx';

interface ConfirmProps {
  /** The labels of the button that opens the dialog, and of the button in the dialog that acts. */
  labels: [ask: string, act: string];
  look: 'primary' | 'danger';
  question: string;
  /** Turns the button off. If it comes while the dialog is open, the dialog shows it. */
  refusal: string | undefined;
  children: ComponentChildren;
  act: (fields: FormData) => Promise<void>;
}

function Confirm({ labels, look, question, refusal, children, act }: ConfirmProps): JSX.Element {
  const dialog = useRef<HTMLDialogElement>(null);
  const [isOpen, setOpen] = useState(false);
  const { start, busy, problem } = useAction((fields: FormData) => act(fields).then(() => dialog.current?.close()));
  function submit(event: Event): void {
    event.preventDefault();
    if (!refusal) start(new FormData(event.currentTarget as HTMLFormElement));
  }
  function open(): void {
    dialog.current?.showModal();
    setOpen(true);
  }
  return (
    <>
      <button type="button" class={look === 'primary' ? look : ''} disabled={!!refusal} title={refusal} onClick={open}>
        {labels[0]}
      </button>
      <dialog ref={dialog} aria-label={question} onClose={() => setOpen(false)}>
        <form onSubmit={submit}>
          <h2>{question}</h2>
          {children}
          <Problem text={isOpen && !busy ? (refusal ?? problem) : undefined} />
          <div class="actions">
            <button type="button" onClick={() => dialog.current?.close()}>
              Back
            </button>
            <button type="submit" class={look} aria-busy={busy} disabled={!!refusal}>
              {labels[1]}
            </button>
          </div>
        </form>
      </dialog>
    </>
  );
}

interface ActionProps {
  status: RunStatus;
  onChange: () => void;
}

export const CancelButton = ({ status: { run, refusals }, onChange }: ActionProps): JSX.Element => (
  <Confirm
    labels={['Cancel…', 'Cancel the run']}
    look="danger"
    question="Cancel this run?"
    refusal={refusals.cancel}
    act={(fields) =>
      call('cancelRun', { runId: run.id, body: { cancel: CancelSchema.parse(fields.get('cancel')) } }).then(onChange)
    }
  >
    <label>
      <input type="radio" name="cancel" value="finish" defaultChecked /> Let the steps in flight finish, and record them
    </label>
    <label>
      <input type="radio" name="cancel" value="now" /> Stop the providers now, and record what they return
    </label>
  </Confirm>
);

/** `isLoaded` is false until the whole plan is on the page. Until then there is no button to approve it. */
export function Approval({ status, onChange, isLoaded }: ActionProps & { isLoaded: boolean }): JSX.Element {
  const { run, stack, refusals } = status;
  const { stale } = run;
  const reach = describeReach(run);
  const buttons = (
    <>
      <Confirm
        labels={['Reject…', 'Reject the plan']}
        look="danger"
        question="Reject this plan?"
        refusal={refusals.reject}
        act={(fields) =>
          call('rejectRun', { runId: run.id, body: { reason: fields.get('reason')?.toString() || undefined } }).then(
            onChange,
          )
        }
      >
        <label for="reason">Why, for its author (optional)</label>
        <textarea id="reason" name="reason" rows={3} maxLength={MAX_MESSAGE_LENGTH} />
      </Confirm>
      {isLoaded && (
        <Confirm
          labels={['Approve…', 'Approve and apply']}
          look="primary"
          question={`Apply this plan to ${formatStackName(stack.name)}?`}
          refusal={refusals.approve}
          act={() => call('approveRun', { runId: run.id }).then(({ id }) => navigate(runPage(id)))}
        >
          <ChangeCounts run={run} />
          {reach && <p>{reach}</p>}
          {run.result?.heldByPolicy && <p>A policy requires this approval. Its reasons are under Diagnostics.</p>}
          <p class="muted">A new run starts at once, and does no more than this plan shows.</p>
        </Confirm>
      )}
    </>
  );
  const title = stale ? 'This plan is stale, and cannot be applied' : 'This plan waits for approval';
  return (
    <Notice tone={stale ? 'yellow' : 'magenta'} title={title} action={buttons}>
      {stale && !refusals.approve?.includes(stale) && <p>{capitalized(stale)} since it was made.</p>}
      <p class="refusal">
        <Prose text={refusals.approve ?? 'Nothing has been changed, and no lock is held.'} />
      </p>
    </Notice>
  );
}
