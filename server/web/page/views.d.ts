// What server/web/views.cc sends. Messages of the .proto files are listed as far as the page reads them.

declare const Chart: typeof import("chart.js").Chart;

type Counts = Record<string, number>;

interface Link {
  name: string;
  up: boolean;
  reason: string;
}

interface View {
  title: string;
  parts: HTMLElement[];
}

interface Stored {
  verdicts: Counts;
  proofs: Counts;
  smoke_tests: Counts;
  side_by_side_runs: Counts;
  compilers: Counts;
  obstacles: Counts;
}

interface Pipelines {
  application: string;
  target: string;
  device: string;
  error: string;
  built: number;
  failed: number;
  waiting: number;
  unrecorded: Counts;
}

interface Stats {
  version: string;
  uptime_seconds: number;
  entries: number;
  disk_bytes: number;
  max_disk_bytes: number;
  evictions: number;
  queued: number;
  turned_away: number;
  running: number;
  workers: number;
  worker_restarts: number;
  stored?: Stored;
  pipelines: Pipelines[];
  uncached_commands?: Counts;
  smoke_tests_waiting: number;
  failed_audits: number;
  device?: { name: string };
  no_device_reason: string;
  toolchains: { version: string }[];
  shared_tier?: { link: Link };
  valkey?: Link;
  access_error: string;
  sandbox_gap: string;
  refused_connections: number;
  store?: {
    cache_error: string;
    journal_error: string;
    damage_found: number;
    last_damage: string;
    journal_lost_at: number;
  };
}

interface Requests {
  project: string;
  traffic: "TRAFFIC_ENGINE" | "TRAFFIC_FARM";
  hits: Counts;
  misses: Counts;
  errors: number;
  saved_bytes: number;
  saved_micros: number;
}

interface Job {
  number: number;
  spec: { name: string; project: string };
  state: string;
  shaders: number;
  cached: number;
  compiled: number;
  failed: number;
  pipelines_built: number;
  pipelines_failed: number;
  pipelines_waiting: number;
}

interface Point {
  start: number;
  hits: number;
  misses: number;
}

type ListKind = "shaders" | "requests" | "pipelines";

interface Row {
  key: string;
  name: string;
  project: string;
  time: number;
  result: string;
  cause: string;
  changes: string[];
  previous_key: string;
  message: string;
  traffic: string;
  job: number;
  target: string;
  cached: boolean;
  verdict: string;
  culprit: string;
  compiler: string;
  options: string[];
  micros: number;
  input_bytes: number;
  inputs: string[];
}

interface Page {
  total: number;
  rows: Row[];
  history_starts_at: number;
}

interface Overview {
  stats: Stats;
  /** Of engines alone. */
  points: Point[];
  activity: {
    requests: Requests[];
    changed_options: Counts;
    local_hits: number;
    locally_saved_micros: number;
  };
  /** In seconds. */
  steps: { step: string; count: number; median: number; p99: number }[];
  jobs: Job[];
  /** Null while the daemon reads its index. */
  costliest: Page | null;
  faulty: Page | null;
}

interface Check {
  device?: { name: string; driver: string };
  kind: string;
  reason: string;
  note: string;
  trials: number;
  values_compared: number;
  blocks: number;
  blocks_covered: number;
  micros: number;
}

interface ShaderReport {
  toolchain: string;
  front_end: string;
  reference_passes: string[];
  passes: string[];
  legalized: boolean;
  unchanged: boolean;
  warnings: string[];
  reference_bytes: number;
  optimised_bytes: number;
  compile_micros: number;
  proof?: { reason: string };
  checks: Check[];
}

interface StageVariable {
  name: string;
  type: string;
  location?: number;
}

interface Reflection {
  entry_points: {
    name: string;
    stage: string;
    workgroup_size: number[];
    inputs: StageVariable[];
    outputs: StageVariable[];
  }[];
  bindings: { set: number; binding: number; name: string; kind: string; count: number }[];
  push_constants: { name: string; block?: { name: string; size: number } }[];
  specialization_constants: { id: number; name: string; type: string }[];
  d3d?: D3dShader;
}

interface D3dElement {
  semantic_name: string;
  semantic_index: number;
  shader_register: number;
}

interface D3dShader {
  profile: string;
  parts: string[];
  inputs: D3dElement[];
  outputs: D3dElement[];
  resources: {
    name: string;
    register_class: string;
    shader_register: number;
    register_space: number;
    count: number;
  }[];
}

interface Shader extends Row {
  has_fault: boolean;
  evidence: { proof: string; smoke_test: string; smoke_test_reason?: string; side_by_side: string };
  miss: {
    cause: string;
    nearest_key: string;
    changes: { option: string; was: string[]; now: string[] }[];
  };
  report: ShaderReport;
  reflection: Reflection;
}
