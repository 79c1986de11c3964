// Which pool of workers runs a step, and which providers may make their changes on several workers.
import {
  BUILTIN_PACKAGE,
  displayType,
  localPackageName,
  packageOf,
  TERRAFORM_BUILTIN,
  TERRAFORM_REMOTE_STATE,
} from '../../model/names.ts';
import type { Pin } from '../../model/pins.ts';
import { S3_STATE } from '../../model/remote-state.ts';
import { DEFAULT_POOL, LONG_POOL } from '../../model/topology.ts';
import { own } from '../../model/values.ts';

/** The coordinator performs the steps of this pool itself, for the built-in provider. No real pool can have this name. */
export const BUILTIN_POOL = '(built in)';

export interface PoolRules {
  available: string[];
  /** The private pools that the run may not use, each with the reason. */
  refused?: Record<string, { summary: string; detail: string }>;
  /** The stack's setting: from a type or package, as programs spell it, to a pool. */
  routes: Record<string, string>;
  /** The stack's setting: the packages whose changes may be made by several workers at once. */
  spread?: string[];
  /** The time limit of a worker in the default pool. */
  workerSeconds: number;
  /** How many workers the default pool may have. */
  workers?: number;
  /** How many of them can compute at once, if they share one machine. */
  computing?: number;
}

/** One run's share of the default pool. It leaves a worker, so that its slow steps cannot shut every other run out. */
export const workersForOneRun = ({ workers = Number.POSITIVE_INFINITY }: PoolRules): number => Math.max(workers - 1, 1);

/** Whether the plugin touches nothing outside its own state. Creates are repeated on this, so a name is not enough. */
export const isStateOnlyPlugin = (pin: Pin | undefined): boolean =>
  /^registry\.(opentofu\.org|terraform\.io)\/(hashicorp|opentofu)\/(random|null|time|tls)$/.test(pin?.source ?? '');

export const maySpread = ({ spread = [] }: PoolRules, packageName: string): boolean =>
  spread.includes(localPackageName(packageName));

/** These packages run Docker or other programs, which Lambda lacks. */
const TOOL_PACKAGES = new Set(['command', 'docker', 'docker-build', 'eks', 'external', 'helm', 'kubernetes']);

/** A change to one of these types can outlast a Lambda invocation. Terraform's names come first, and then Pulumi's. */
const SLOW_TYPES = [
  /^aws_(db_instance|rds_(cluster|cluster_instance|global_cluster)|(docdb|neptune)_cluster(_instance)?)$/,
  /^aws_(eks_(cluster|node_group|fargate_profile)|elasticache_(cluster|replication_group|serverless_cache))$/,
  /^aws_((redshift|msk|emr|memorydb)_cluster|(opensearch|elasticsearch)_domain|cloudfront_distribution|mq_broker)$/,
  /^aws_(mwaa_environment|directory_service_directory|dms_replication_instance|fsx_\w+_file_system)$/,
  /^google_(sql_database_instance|container_(cluster|node_pool)|redis_instance|composer_environment)$/,
  /^azurerm_(kubernetes_cluster(_node_pool)?|(mysql|postgresql)_flexible_server|mssql_managed_instance)$/,
  /^azurerm_(redis_cache|api_management|virtual_network_gateway|cosmosdb_account)$/,
  /^aws:(rds|docdb|neptune|eks|elasticache|redshift|msk|emr|memorydb)\/\w+:((Global)?Cluster|(Cluster)?Instance|NodeGroup|ReplicationGroup)$/,
  /^aws:(cloudfront\/\w+:Distribution|(opensearch|elasticsearch)\/\w+:Domain|mq\/\w+:Broker|mwaa\/\w+:Environment)$/,
  /^gcp:(sql\/\w+:DatabaseInstance|container\/\w+:(Cluster|NodePool))$/,
];

/** The share of a worker's time limit that even the last step to be added to its ticket has. On Lambda it is 10 minutes. */
const SURE_SHARE = 0.7;

function chosenPool(rules: PoolRules, token: string, option: string | undefined): string | undefined {
  if (token === S3_STATE) return own(rules.routes, displayType(TERRAFORM_REMOTE_STATE));
  if ([TERRAFORM_BUILTIN, BUILTIN_PACKAGE].includes(packageOf(token))) return BUILTIN_POOL;
  const packageName = localPackageName(packageOf(token));
  const routed = option ?? own(rules.routes, displayType(token)) ?? own(rules.routes, packageName);
  return routed ?? (TOOL_PACKAGES.has(packageName) ? LONG_POOL : undefined);
}

/** The pool for a call that changes nothing. `token` is a type, a function or a package. */
export function readingPool(rules: PoolRules, token: string, option?: string): string {
  return chosenPool(rules, token, option) ?? DEFAULT_POOL;
}

/**
 * The pool that one change calls for. `isOwn` says that the user has chosen it for this change alone. A change that
 * the stack's settings send to the long pool needs that pool, just as one of a slow type does.
 */
export function changingPool(
  rules: PoolRules,
  type: string,
  option: string | undefined,
  timeoutSeconds = 0,
): { pool: string; isOwn: boolean } {
  const chosen = chosenPool(rules, type, option);
  if (chosen !== undefined) return { pool: chosen, isOwn: option !== undefined || chosen !== LONG_POOL };
  const mayOutlast = timeoutSeconds > rules.workerSeconds * SURE_SHARE;
  const slow = mayOutlast || SLOW_TYPES.some((pattern) => pattern.test(displayType(type)));
  return { pool: slow ? LONG_POOL : DEFAULT_POOL, isOwn: false };
}
