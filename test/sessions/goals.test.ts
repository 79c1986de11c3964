// An alias that is lost has its resource made again, and the old one deleted.
import { expect, it } from 'vitest';
import { monitorMethod } from '../../lib/providers/pulumi/monitor-protocol.ts';
import { joinOptions, optionsOf, withSoundAliases } from '../../lib/sessions/goals.ts';

const STACK = { org: 'acme', project: 'shop', stack: 'dev' };
const urn = (path: string) => `urn:pulumi:dev::shop::${path}`;

function aliasesOf(spec, aliasSpecs: boolean, agent: string) {
  const { request: message } = monitorMethod('RegisterResource');
  const fields = { type: 'a:b:Db', name: 'db', parent: urn('a:b:App::app'), aliases: [{ spec }], aliasSpecs };
  return optionsOf(STACK, withSoundAliases(message.decode(message.encode(fields).finish()), agent), undefined).aliases;
}

it.each([
  [{ name: 'old', noParent: true }, true, 'grpc-node-js/1.14.7', 'a:b:Db::old'],
  [{ name: 'old' }, true, 'grpc-node-js/1.14.7', 'a:b:App$a:b:Db::old'],
  [{ name: 'old' }, false, 'grpc-go/1.60.0', 'a:b:App$a:b:Db::old'],
  [{ name: 'old' }, false, 'grpc-node-js/1.3.8', 'a:b:Db::old'],
  [{ name: 'old', noParent: true }, false, 'grpc-node-js/1.3.8', 'a:b:App$a:b:Db::old'],
  [{ parent: urn('a:b:Team::team') }, false, 'grpc-node-js/1.3.8', 'a:b:Team$a:b:Db::db'],
])('reads the alias %j as Pulumi does (aliasSpecs %s, from %s)', (spec, aliasSpecs, agent, old) => {
  expect(aliasesOf(spec, aliasSpecs, agent)).toEqual([urn(old)]);
});

it("keeps a component's own aliases beside its user's", () => {
  const [retyped, renamed] = [urn('a:old:App::app'), urn('a:b:App::old')];
  expect(joinOptions({ aliases: [retyped] }, { aliases: [renamed], protect: true })).toEqual({
    aliases: [renamed, retyped],
    protect: true,
  });
});
