// Names of stacks, resources and types.
import { z } from 'zod';
import { UserError } from './diagnostics.ts';

const NAME = /^(?!\.+$)[A-Za-z0-9_.-]{1,100}$/;
export const NAME_RULE = '1 to 100 letters, digits, "-", "_" or "."';
export const NameSchema = z.string().regex(NAME, `expected ${NAME_RULE}`);
export const PoolNameSchema = z.string().regex(/^[a-z][a-z0-9-]{0,30}$/, 'expected lower-case letters, digits or "-"');
export const RunIdSchema = z.string().regex(/^[A-Za-z0-9-]{8,64}$/, 'expected 8 to 64 letters, digits or "-"');
export const Sha256Schema = z.string().regex(/^[0-9a-f]{64}$/, 'expected a SHA-256 in hex');

export const StackNameSchema = z.object({ org: NameSchema, project: NameSchema, stack: NameSchema });
export type StackName = z.infer<typeof StackNameSchema>;

export const formatStackName = (name: StackName): string => `${name.org}/${name.project}/${name.stack}`;

export const isSameStack = (left: StackName, right: StackName | undefined): boolean =>
  right !== undefined && formatStackName(left) === formatStackName(right);

/** Reads `stack`, `org/stack` or `org/project/stack`. */
export function parseStackName(text: string, defaults: { org: string; project?: string }): StackName {
  const parts = text.split('/');
  const parsed = StackNameSchema.safeParse({
    org: parts.length > 1 ? parts[0] : defaults.org,
    project: parts.length > 2 ? parts[1] : defaults.project,
    stack: parts.at(-1),
  });
  if (parsed.success && parts.length <= 3) return parsed.data;
  throw new UserError(
    `${JSON.stringify(text)} is not a stack name`,
    `Write org/project/stack, or inside a project just the stack. Each part is ${NAME_RULE}.`,
  );
}

export type Urn = string;
export const UrnSchema = z.string().regex(/^urn:pulumi:.+?::.+?::.+?::/s, 'expected a URN');

/** The id of a Terraform resource that has none. */
export const NO_ID = '(no id)';
export const STACK_TYPE = 'pulumi:pulumi:Stack';
export const STACK_REFERENCE_TYPE = 'pulumi:pulumi:StackReference';
export const STASH_TYPE = 'pulumi:index:Stash';
/** A component that depends on many resources, so that many others can wait for them all by depending on it alone. */
export const BARRIER_TYPE = 'updraft:index:Barrier';
/** The type of the component that stands for a module instance of HCL. It is recorded only while it holds a resource. */
export const MODULE_TYPE = 'hcl:index:Module';
export const BUILTIN_PACKAGE = 'pulumi';
const PROVIDER_TYPE_PREFIX = 'pulumi:providers:';

export interface UrnParts {
  stack: string;
  project: string;
  /** The types of the resource's ancestors and its own, joined by `$`. */
  qualifiedType: string;
  type: string;
  name: string;
}

export function parseUrn(urn: Urn): UrnParts {
  const [stack = '', project = '', qualifiedType = '', ...name] = urn.slice('urn:pulumi:'.length).split('::');
  const type = qualifiedType.slice(qualifiedType.lastIndexOf('$') + 1);
  return { stack, project, qualifiedType, type, name: name.join('::') };
}

export function makeUrn(where: { stack: string; project: string }, type: string, name: string, parent?: Urn): Urn {
  const parentType = parent === undefined ? STACK_TYPE : parseUrn(parent).qualifiedType;
  const qualifiedType = parentType === STACK_TYPE ? type : `${parentType}$${type}`;
  return `urn:pulumi:${where.stack}::${where.project}::${qualifiedType}::${name}`;
}

export function rootUrn(where: { stack: string; project: string }): Urn {
  return makeUrn(where, STACK_TYPE, `${where.project}-${where.stack}`);
}

/** The URN that a resource has once its stack has been renamed. A URN that names another stack stays as it is. */
export function urnInStack(urn: Urn, from: StackName, to: StackName): Urn {
  const prefixOf = ({ stack, project }: StackName): string => `urn:pulumi:${stack}::${project}::`;
  if (!urn.startsWith(prefixOf(from))) return urn;
  return parseUrn(urn).qualifiedType === STACK_TYPE ? rootUrn(to) : prefixOf(to) + urn.slice(prefixOf(from).length);
}

export const isProviderType = (type: string): boolean => type.startsWith(PROVIDER_TYPE_PREFIX);
export const providerType = (packageName: string): string => PROVIDER_TYPE_PREFIX + packageName;

/** The package whose plugin serves a resource, function or provider token. */
export function packageOf(token: string): string {
  return isProviderType(token) ? token.slice(PROVIDER_TYPE_PREFIX.length) : (token.split(':')[0] ?? token);
}

// The prefix keeps the stock pulumi CLI from choosing a Pulumi plugin of the same name for Terraform resources.
export const TERRAFORM_PREFIX = 'tf-';
export const terraformPackage = (localName: string): string => TERRAFORM_PREFIX + localName;
export const isTerraformPackage = (packageName: string): boolean => packageName.startsWith(TERRAFORM_PREFIX);
export const terraformToken = (packageName: string, type: string): string => `${packageName}:index:${type}`;

/** A package as programs and config keys spell it: `random` for `tf-random`. */
export function localPackageName(packageName: string): string {
  return isTerraformPackage(packageName) ? packageName.slice(TERRAFORM_PREFIX.length) : packageName;
}

/** A type as programs spell it: `random_pet` for `tf-random:index:random_pet`. */
export function displayType(token: string): string {
  if (token === MODULE_TYPE) return 'module';
  return isTerraformPackage(token) ? token.slice(token.lastIndexOf(':') + 1) : token;
}

/** The name of a provider configuration of HCL: its module's path, and then its alias and key. */
export const HCL_PROVIDER_NAME = /^((?:module\.[^.[]+\.)*)provider((?:\..+)?)$/s;

/** Whether the name in the URN is the Terraform address of a resource or a module, as it is in an HCL stack. */
export function hasAddress(urn: Urn): boolean {
  const { type, name } = parseUrn(urn);
  if (!isTerraformPackage(type)) return type === MODULE_TYPE;
  const own = `${displayType(type)}.`;
  return name.startsWith(own) || (/^(module|data|ephemeral)\./.test(name) && name.includes(`.${own}`));
}

/** A provider configuration of HCL as a program names it, such as `aws` or `module.dns.aws.west`. */
export function hclProviderName(urn: Urn): string | undefined {
  const { type, name } = parseUrn(urn);
  const [whole, path, alias] = (isProviderType(type) && HCL_PROVIDER_NAME.exec(name)) || [];
  return whole && isTerraformPackage(packageOf(type)) ? path + localPackageName(packageOf(type)) + alias : undefined;
}

/** A resource as messages name it: `random_pet "pet"`, or in an HCL stack `random_pet.pet`. */
export function displayUrn(urn: Urn): string {
  const { type, name } = parseUrn(urn);
  if (hasAddress(urn)) return name;
  const provider = hclProviderName(urn);
  if (provider) return `provider ${provider}`;
  return `${displayType(type)} ${JSON.stringify(name)}`;
}

/** A resource refers to its provider as `URN::id`. */
export const providerReference = (urn: Urn, id: string): string => `${urn}::${id}`;
export const providerUrnOf = (reference: string): Urn => reference.slice(0, reference.lastIndexOf('::'));

// Terraform's built-in provider and its two types. The coordinator serves them itself, so this package has no pin.
export const TERRAFORM_BUILTIN = terraformPackage('terraform');
export const BUILTIN_SOURCE = 'terraform.io/builtin/terraform';
export const TERRAFORM_DATA = terraformToken(TERRAFORM_BUILTIN, 'terraform_data');
export const TERRAFORM_REMOTE_STATE = terraformToken(TERRAFORM_BUILTIN, 'terraform_remote_state');
