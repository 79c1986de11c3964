// Turns a plugin into the parameterised package of its pin. That is the first call that the process gets.
import { UserError } from '../../model/diagnostics.ts';
import type { Pin } from '../../model/pins.ts';
import { ProviderError } from '../../model/provider.ts';
import type { Connection } from './connection.ts';

export async function parameterize(plugin: Connection, { package: name, version, base }: Pin): Promise<void> {
  if (!base) return;
  const summary = `The plugin ${base.name} ${base.version} could not become the package ${name} ${version}`;
  const request = { value: { name, version, value: Buffer.from(base.parameter, 'base64') } };
  const made = await plugin.callIfImplemented('Parameterize', request).catch((error: unknown) => {
    throw error instanceof ProviderError ? new UserError(summary, error.message) : error;
  });
  if (!made) throw new UserError(summary, 'It takes no parameters.');
  if (made.name !== name)
    throw new UserError(summary, `It calls itself ${JSON.stringify(made.name)}. Run \`pulumi package add\` again.`);
}
