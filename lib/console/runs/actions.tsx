// The buttons that approve, reject and cancel a run. The page does not enforce who may press them: the service decides,
// as it does for the CLI, and the page shows the service's refusal.
import type { ComponentChildren, JSX } from 'preact';
import { useRef, useState } from 'preact/hooks';
import { runPage } from '../../contract/links.ts';
import type { RunInfo } from '../../contract/runs.ts';
import { messageOf } from '../../model/diagnostics.ts';
import { formatStackName } from '../../model/names.ts';
import { authorAmong, CancelSchema, MAX_MESSAGE_LENGTH } from '../../model/runs.ts';
import { navigate } from '../address.ts';
import { call, currentSignIn, read } from '../api.ts';
import { useLoad } from '../load.ts';
import { Notice, Problem } from '../parts/notices.tsx';
import { ChangeCounts } from './labels.tsx';

const STATUS_REFRESH_MS = 15_000;

interface ConfirmProps {
  /** The labels of the button that opens the dialog, and of the button in the dialog that acts. */
  labels: [ask: string, act: string];
  look: 'primary' | 'danger';
  question: string;
  children: ComponentChildren;
  act: (fields: FormData) => Promise<void>;
}

function Confirm({ labels, look, question, children, act }: ConfirmProps): JSX.Element {
  const dialog = useRef<HTMLDialogElement>(null);
  const [state, setState] = useState<{ busy?: boolean; problem?: string }>({});
  function submit(event: Event): void {
    event.preventDefault();
    if (state.busy) return;
    setState({ busy: true });
    act(new FormData(event.currentTarget as HTMLFormElement)).then(
      () => dialog.current?.close(),
      (error) => setState({ problem: messageOf(error) }),
    );
  }
  return (
    <>
      <button type="button" class={look === 'primary' ? look : ''} onClick={() => dialog.current?.showModal()}>
        {labels[0]}
      </button>
      <dialog ref={dialog} aria-label={question} onClose={() => setState({})}>
        <form onSubmit={submit}>
          <h2>{question}</h2>
          {children}
          <Problem text={state.problem} />
          <div class="actions">
            <button type="button" onClick={() => dialog.current?.close()}>
              Back
            </button>
            <button type="submit" class={look} aria-busy={state.busy}>
              {labels[1]}
            </button>
          </div>
        </form>
      </dialog>
    </>
  );
}

interface ActionProps {
  run: RunInfo;
  /** Called with the run as the action has left it. */
  onChange: (run: RunInfo) => void;
}

export const CancelButton = ({ run, onChange }: ActionProps): JSX.Element => (
  <Confirm
    labels={['Cancel…', 'Cancel the run']}
    look="danger"
    question="Cancel this run?"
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
export function Approval({ run, onChange, isLoaded }: ActionProps & { isLoaded: boolean }): JSX.Element {
  const { result, stack } = run;
  const status = useLoad((signal) => read('getStatus', { stack }, signal), [], STATUS_REFRESH_MS).data;
  const { user, role } = currentSignIn() ?? {};
  const hindrances = [
    (status?.state?.updatedAtMs ?? 0) > (result?.atMs ?? 0) && 'The stack has changed since, so this plan is stale.',
    (role === 'read' || role === 'plan') && `Deciding needs the role deploy, and you have the role ${role}.`,
    (status?.approval || run.result?.heldByPolicy) &&
      user &&
      authorAmong([user], run) &&
      'It is your own run, so someone else has to approve it.',
    status?.freeze && 'The stack is frozen.',
  ];
  const buttons = (
    <>
      <Confirm
        labels={['Reject…', 'Reject the plan']}
        look="danger"
        question="Reject this plan?"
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
          question={`Apply this plan to ${formatStackName(stack)}?`}
          act={() => call('approveRun', { runId: run.id }).then(({ id }) => navigate(runPage(id)))}
        >
          <ChangeCounts counts={result?.counts ?? {}} tense="plan" />
          <p class="muted">A new run starts at once, and does no more than this plan shows.</p>
        </Confirm>
      )}
    </>
  );
  return (
    <Notice tone="magenta" title="This plan waits for approval" action={buttons}>
      {hindrances.find(Boolean) || 'Nothing has been changed, and no lock is held.'}
    </Notice>
  );
}
