import { expect, it } from 'vitest';
import { CliContext } from '../../lib/cli/context.ts';
import { buildProgram } from '../../lib/cli/program.ts';

function contextOfShop() {
  return Object.assign(new CliContext(''), {
    client: async () => ({ info: { defaultOrg: 'acme' } }),
    project: async () => ({ project: { name: 'shop' } }),
  });
}

it.each(['init', 'select', 'restore', 'rm', 'erase'])('stack %s refuses a name and another --stack', async (name) => {
  const program = buildProgram(contextOfShop());
  await expect(program.parseAsync(['stack', name, 'dev', '--stack', 'prod'], { from: 'user' })).rejects.toThrow(
    'Both dev and --stack prod name a stack',
  );
});

it('lets --stack repeat the name in another form', async () => {
  const context = Object.assign(contextOfShop(), { options: { stack: 'acme/shop/dev' } });
  expect(await context.stackArgument('dev')).toEqual({ org: 'acme', project: 'shop', stack: 'dev' });
});
