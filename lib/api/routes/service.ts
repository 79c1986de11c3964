// What the service is, and who is calling.
import { z } from 'zod';
import manifest from '../../../package.json' with { type: 'json' };
import { type ServiceInfo, ServiceInfoSchema } from '../../contract/api.ts';
import { FORMAT_VERSION } from '../../model/formats.ts';
import { type Call, defaultOrg, type Route, route } from '../route.ts';

const AccountSchema = z.object({ githubLogin: z.string(), name: z.string() });
const UserSchema = AccountSchema.extend({ id: z.string(), organizations: z.array(AccountSchema) });

async function describeService(call: Call): Promise<ServiceInfo> {
  const { environment, holder } = call;
  return {
    format: FORMAT_VERSION,
    version: manifest.version,
    platform: environment.UPDRAFT_PLATFORM,
    defaultOrg: defaultOrg(call),
    user: holder.user,
    token: holder,
    pools: environment.UPDRAFT_POOLS,
  };
}

async function describeUser(call: Call): Promise<z.infer<typeof UserSchema>> {
  const [{ user }, org] = [call.holder, defaultOrg(call)];
  return { id: user, githubLogin: user, name: user, organizations: [{ githubLogin: org, name: org }] };
}

export const serviceRoutes: Route[] = [
  route({
    method: 'GET',
    path: '/v1/service',
    summary: 'Describe the service and the caller',
    needs: 'token',
    gives: ServiceInfoSchema,
    answer: describeService,
  }),
  route({
    method: 'GET',
    path: '/api/user',
    summary: 'Describe the caller',
    needs: 'token',
    gives: UserSchema,
    answer: describeUser,
  }),
  route({
    method: 'GET',
    path: '/api/capabilities',
    summary: 'List what the service offers beyond the basic protocol',
    needs: 'token',
    gives: z.object({ capabilities: z.array(z.object({ capability: z.string() })) }),
    answer: async () => ({ capabilities: [{ capability: 'batch-encrypt' }] }),
  }),
];
