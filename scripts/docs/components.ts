// The schemas that docs/generated/openapi.json names as components. Every other schema is written out where it is used. Users
// generate clients from these names, so a name stays even when its schema is renamed in the code.
import type { z } from 'zod';
import {
  AuditPageSchema,
  EraseRequestSchema,
  RetentionInfoSchema,
  RetentionRequestSchema,
} from '../../lib/contract/admin.ts';
import {
  DeployedConfigSchema,
  HistoryPageSchema,
  PastProgramSchema,
  RemovedStackPageSchema,
  RemovedStackSchema,
  RestoreRequestSchema,
} from '../../lib/contract/history.ts';
import { LastDeliverySchema, NoticeTypeSchema, WebhookInfoSchema } from '../../lib/contract/notices.ts';
import { TrustRulesSchema } from '../../lib/contract/oidc.ts';
import {
  ResourcePageSchema,
  ResourceRecordsSchema,
  ResourceRowSchema,
  SearchPageSchema,
  ShownValuesSchema,
} from '../../lib/contract/resources.ts';
import { ApiErrorSchema } from '../../lib/contract/route.ts';
import {
  ApprovalsSchema,
  CancelRequestSchema,
  EventPageSchema,
  EventPieceSchema,
  RejectRequestSchema,
  RunInfoSchema,
} from '../../lib/contract/runs.ts';
import { LargeSecretAnswerSchema, LargeSecretSchema } from '../../lib/contract/secrets.ts';
import { ServiceInfoSchema } from '../../lib/contract/service.ts';
import { ReferrersSchema, StackInfoSchema, StackPageSchema, TagChangesSchema } from '../../lib/contract/stacks.ts';
import {
  DriftCheckSchema,
  NeighboursSchema,
  StackStatusSchema,
  StatusPageSchema,
} from '../../lib/contract/statuses.ts';
import {
  NewTokenSchema,
  RevocationSchema,
  SignInCodeSchema,
  SignInRequestSchema,
  TokenPageSchema,
  TokenRequestSchema,
} from '../../lib/contract/tokens.ts';
import {
  ConfigSecretSchema,
  ExportAnswerSchema,
  ImportRequestSchema,
  UploadAnswerSchema,
  UploadRequestSchema,
} from '../../lib/contract/transfers.ts';
import {
  AddTriggerSchema,
  ClearHeldValuesSchema,
  FireAnswerSchema,
  FireRequestSchema,
  HeldValueInfoSchema,
  TriggerInfoSchema,
  TriggerListSchema,
} from '../../lib/contract/triggers.ts';
import { EnvironmentSchema } from '../../lib/contract/variables.ts';
import { AddWebhookSchema, WebhookListSchema } from '../../lib/contract/webhooks.ts';
import {
  AuditEntrySchema,
  AuditResultSchema,
  RoleSchema,
  ScopeSchema,
  TokenIdSchema,
  TokenInfoSchema,
  TrustRuleRequestSchema,
  TrustRuleSchema,
  UserNameSchema,
} from '../../lib/model/access.ts';
import { ConfigSchema, ConfigValueSchema } from '../../lib/model/config.ts';
import { DiagnosticSchema, SourceRangeSchema } from '../../lib/model/diagnostics.ts';
import {
  ActionSchema,
  BeforeAndAfterSchema,
  CountsSchema,
  DriftSchema,
  FindingSchema,
  OperationSchema,
  PassSchema,
  PlannedEventSchema,
  PropertyChangeSchema,
  RunEventSchema,
  SummaryEventSchema,
} from '../../lib/model/events.ts';
import {
  NameSchema,
  PoolNameSchema,
  RunIdSchema,
  Sha256Schema,
  StackNameSchema,
  UrnSchema,
} from '../../lib/model/names.ts';
import { PathSchema } from '../../lib/model/paths.ts';
import { PinSchema, PlatformSchema, StatePluginSchema } from '../../lib/model/pins.ts';
import { RetentionSchema } from '../../lib/model/retention.ts';
import {
  CancelSchema,
  DecisionSchema,
  ExpectedOutputsSchema,
  ProvenanceSchema,
  RunOptionsSchema,
  RunRequestSchema,
  RunResultSchema,
  RunWorkSchema,
} from '../../lib/model/runs.ts';
import { ApprovalRuleSchema, FreezeSchema, StackSettingsSchema, StateSummarySchema } from '../../lib/model/stacks.ts';
import { ResourceNameSchema, StateImportSchema } from '../../lib/model/state-operations.ts';
import { SigningSecretSchema, TriggerActionSchema, TriggerSpecSchema } from '../../lib/model/triggers.ts';
import { ValueMapSchema, ValueSchema } from '../../lib/model/values.ts';

export const COMPONENTS: Record<string, z.ZodType> = {
  Action: ActionSchema,
  AddTrigger: AddTriggerSchema,
  AddWebhook: AddWebhookSchema,
  ApiError: ApiErrorSchema,
  ApprovalRule: ApprovalRuleSchema,
  Approvals: ApprovalsSchema,
  AuditEntry: AuditEntrySchema,
  AuditPage: AuditPageSchema,
  AuditResult: AuditResultSchema,
  BeforeAndAfter: BeforeAndAfterSchema,
  Cancel: CancelSchema,
  CancelRequest: CancelRequestSchema,
  ClearHeldValues: ClearHeldValuesSchema,
  Config: ConfigSchema,
  ConfigSecret: ConfigSecretSchema,
  ConfigValue: ConfigValueSchema,
  Counts: CountsSchema,
  Decision: DecisionSchema,
  DeliveryOutcome: LastDeliverySchema,
  DeployedConfig: DeployedConfigSchema,
  Diagnostic: DiagnosticSchema,
  Drift: DriftSchema,
  DriftCheck: DriftCheckSchema,
  Environment: EnvironmentSchema,
  EraseRequest: EraseRequestSchema,
  EventPage: EventPageSchema,
  EventPiece: EventPieceSchema,
  ExpectedOutputs: ExpectedOutputsSchema,
  ExportAnswer: ExportAnswerSchema,
  Finding: FindingSchema,
  FireAnswer: FireAnswerSchema,
  FireRequest: FireRequestSchema,
  Freeze: FreezeSchema,
  HeldValueInfo: HeldValueInfoSchema,
  HistoryPage: HistoryPageSchema,
  ImportRequest: ImportRequestSchema,
  LargeSecret: LargeSecretSchema,
  LargeSecretAnswer: LargeSecretAnswerSchema,
  Name: NameSchema,
  Neighbours: NeighboursSchema,
  NewToken: NewTokenSchema,
  NoticeType: NoticeTypeSchema,
  Operation: OperationSchema,
  Pass: PassSchema,
  PastProgram: PastProgramSchema,
  Path: PathSchema,
  Pin: PinSchema,
  PlannedEvent: PlannedEventSchema,
  Platform: PlatformSchema,
  PoolName: PoolNameSchema,
  PropertyChange: PropertyChangeSchema,
  Provenance: ProvenanceSchema,
  Referrers: ReferrersSchema,
  RejectRequest: RejectRequestSchema,
  RemovedStack: RemovedStackSchema,
  RemovedStackPage: RemovedStackPageSchema,
  ResourceName: ResourceNameSchema,
  ResourcePage: ResourcePageSchema,
  ResourceRecords: ResourceRecordsSchema,
  ResourceRow: ResourceRowSchema,
  RestoreRequest: RestoreRequestSchema,
  Retention: RetentionSchema,
  RetentionInfo: RetentionInfoSchema,
  RetentionRequest: RetentionRequestSchema,
  Revocation: RevocationSchema,
  Role: RoleSchema,
  RunEvent: RunEventSchema,
  RunId: RunIdSchema,
  RunInfo: RunInfoSchema,
  RunOptions: RunOptionsSchema,
  RunRequest: RunRequestSchema,
  RunResult: RunResultSchema,
  RunWork: RunWorkSchema,
  Scope: ScopeSchema,
  SearchPage: SearchPageSchema,
  ServiceInfo: ServiceInfoSchema,
  Sha256: Sha256Schema,
  ShownValues: ShownValuesSchema,
  SignInCode: SignInCodeSchema,
  SignInRequest: SignInRequestSchema,
  SigningSecret: SigningSecretSchema,
  SourceRange: SourceRangeSchema,
  StackInfo: StackInfoSchema,
  StackName: StackNameSchema,
  StackPage: StackPageSchema,
  StackSettings: StackSettingsSchema,
  StackStatus: StackStatusSchema,
  StateImport: StateImportSchema,
  StatePlugin: StatePluginSchema,
  StateSummary: StateSummarySchema,
  StatusPage: StatusPageSchema,
  SummaryEvent: SummaryEventSchema,
  TagChanges: TagChangesSchema,
  TokenId: TokenIdSchema,
  TokenInfo: TokenInfoSchema,
  TokenPage: TokenPageSchema,
  TokenRequest: TokenRequestSchema,
  TriggerAction: TriggerActionSchema,
  TriggerInfo: TriggerInfoSchema,
  TriggerList: TriggerListSchema,
  TriggerSpec: TriggerSpecSchema,
  TrustRule: TrustRuleSchema,
  TrustRuleRequest: TrustRuleRequestSchema,
  TrustRules: TrustRulesSchema,
  UploadAnswer: UploadAnswerSchema,
  UploadRequest: UploadRequestSchema,
  Urn: UrnSchema,
  UserName: UserNameSchema,
  Value: ValueSchema,
  ValueMap: ValueMapSchema,
  WebhookInfo: WebhookInfoSchema,
  WebhookList: WebhookListSchema,
};
