// The console's entry point.
import './jitless.ts';
import './styles/index.css';
import { render } from 'preact';
import { ignoreSecondClick } from './action.ts';
import { App } from './app.tsx';

addEventListener('click', ignoreSecondClick, { capture: true });
render(<App />, document.getElementById('app') as HTMLElement);
