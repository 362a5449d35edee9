#include "server/pipelines/catalog.h"

#include <algorithm>

#include <absl/strings/str_cat.h>

#include "base/status_macros.h"
#include "proto/pipeline_descriptions.h"
#include "storage/sortable_hex.h"

namespace shadercache {
namespace {

constexpr size_t kMaxApplications = 1000;
constexpr int kMaxSetups = 1000;
constexpr size_t kMaxCauses = 64;
// Rows are never evicted, so a pipeline is taken only for each this much of the store.
constexpr uint64_t kStoreBytesForAPipeline = 2048;
// What a record can refer to. A pipeline's further modules are kept only as uploads.
constexpr size_t kMaxBlobsOfARecord = 255;

template <typename Message>
std::vector<std::pair<std::string, Message>> ListRows(Store& store, const std::string& prefix) {
  std::vector<std::pair<std::string, Message>> rows;
  for (const auto& [name, value] :
       store.view().ListMetadata(prefix).value_or(Transaction::Metadata())) {
    if (Message row; row.ParseFromString(value)) rows.emplace_back(name, std::move(row));
  }
  return rows;
}

absl::Status AsRefusal(const absl::Status& status) {
  return absl::IsResourceExhausted(status) ? absl::FailedPreconditionError(status.message())
                                           : status;
}

}  // namespace

std::string ProgramOf(const v1::PipelineApplication& application) {
  return application.name() + '\0' + application.application_name() + '\0' +
         application.engine_name();
}

std::string ApplicationOf(const std::string& program) {
  return program.substr(0, program.find('\0'));
}

std::string PipelineCatalog::RowName(const char* table, const std::string& program,
                                     const std::string& rest) {
  return absl::StrCat("pipelines/", table, "/", Digest::Of(program).hex().substr(0, 32), "/", rest);
}

PipelineCatalog::Rows::value_type PipelineCatalog::RowOf(const std::string& program,
                                                         uint64_t number,
                                                         const Pipeline& pipeline) {
  internal::PipelineRow row;
  row.set_id(pipeline.id.bytes());
  row.set_setup(pipeline.setup);
  row.set_seen_at(pipeline.seen_at);
  row.set_shared_at(pipeline.shared_at);
  row.set_only_for_job(pipeline.only_for_job);
  return {RowName("list", program, SortableHex(number)), row.SerializeAsString()};
}

Digest PipelineCatalog::RecordKey(const std::string& program, const Digest& name) {
  return Digest::Of(absl::StrCat("shadercache pipelines 1\n", name.bytes(), program));
}

PipelineCatalog::PipelineCatalog(Store& store, Options options)
    : store_(store), options_(std::move(options)) {
  const MutexLock lock(mutex_);
  ReadRows();
}

void PipelineCatalog::ReadRows() {
  for (auto& [name, row] : ListRows<internal::ApplicationRow>(store_, "pipelines/application/")) {
    const std::string program = ProgramOf(row.application());
    applications_[program].row = std::move(row);
  }
  for (auto& [program, application] : applications_) {
    for (const auto& [name, row] :
         ListRows<internal::PipelineRow>(store_, RowName("list", program))) {
      const uint64_t number = ParseHex(name);
      const Digest id = Digest::Trusted(row.id());
      application.next_number = number + 1;
      if (row.setup() < static_cast<uint32_t>(application.row.setups_size()) &&
          application.numbers.emplace(id, number).second)
        application.pipelines[number] = {id, row.setup(), row.seen_at(), row.shared_at(),
                                         row.only_for_job()};
    }
    for (const auto& [name, row] : ListRows<internal::PartRow>(store_, RowName("part", program)))
      PartsOf(application, row.driver()).Add(NameOfPart(row), row);
  }
  for (const auto& [name, row] : ListRows<internal::JobPipelinesRow>(store_, "pipelines/job/")) {
    Ids& ids = jobs_[ParseHex(name.substr(0, name.find('/')))][row.program()];
    for (const std::string& id : row.ids()) ids.insert(Digest::Trusted(id));
  }
}

absl::Status PipelineCatalog::Write(const Rows& rows) {
  if (rows.empty()) return absl::OkStatus();
  return store_.Change([&](Transaction& transaction) -> absl::Status {
    for (const auto& [name, value] : rows) RETURN_IF_ERROR(transaction.SetMetadata(name, value));
    return absl::OkStatus();
  });
}

absl::StatusOr<v1::RecordPipelinesResponse> PipelineCatalog::Record(
    const v1::RecordPipelinesRequest& request, uint64_t shared_at) {
  RETURN_IF_ERROR(CheckRecording(request));
  const std::string name = ProgramOf(request.application());
  for (const std::string& module : request.modules()) {
    const Store::Blob blob{Digest::Of(module), module};
    if (!store_.HasBlob(blob.digest))
      RETURN_IF_ERROR(AsRefusal(
          store_.Put(RecordKey(name, blob.digest), RecordKind::kUpload, "", {&blob, 1}, {})));
  }
  v1::RecordPipelinesResponse wanted = FindWanted(request);
  if (wanted.ByteSizeLong() > 0) return wanted;
  for (const v1::RecordedPipeline& pipeline : request.pipelines()) {
    if (!pipeline.objects().empty()) RETURN_IF_ERROR(AsRefusal(StoreDescription(name, pipeline)));
  }
  if (request.pipelines().empty() && request.unrecorded().empty()) return wanted;
  const MutexLock lock(mutex_);
  RETURN_IF_ERROR(AsRefusal(List(request, shared_at)));
  return wanted;
}

v1::RecordPipelinesResponse PipelineCatalog::FindWanted(
    const v1::RecordPipelinesRequest& request) const {
  v1::RecordPipelinesResponse wanted;
  Ids modules;
  for (int i = 0; i < request.pipelines_size(); ++i) {
    const v1::RecordedPipeline& pipeline = request.pipelines(i);
    if (pipeline.objects().empty() &&
        !store_.Get(RecordKey(ProgramOf(request.application()), Digest::Trusted(pipeline.id())))
             .ok())
      wanted.add_descriptions_wanted(i);
    for (const v1::PipelineObject& object : pipeline.objects()) {
      const Digest digest = IsModule(object) ? Digest::Trusted(object.content()) : Digest();
      if (IsModule(object) && modules.insert(digest).second && !store_.HasBlob(digest))
        wanted.add_modules_wanted(object.content());
    }
  }
  return wanted;
}

absl::Status PipelineCatalog::StoreDescription(const std::string& program,
                                               const v1::RecordedPipeline& pipeline) {
  std::vector<Store::Blob> modules;
  for (const v1::PipelineObject& object : pipeline.objects()) {
    if (IsModule(object) && modules.size() < kMaxBlobsOfARecord &&
        std::ranges::count(modules, Digest::Trusted(object.content()), &Store::Blob::digest) == 0)
      modules.push_back({Digest::Trusted(object.content()), ""});
  }
  return store_.Put(RecordKey(program, Digest::Trusted(pipeline.id())), RecordKind::kPipeline,
                    pipeline.SerializeAsString(), modules, {});
}

// Memory changes only once the rows are written.
absl::Status PipelineCatalog::List(const v1::RecordPipelinesRequest& request, uint64_t shared_at) {
  const std::string name = ProgramOf(request.application());
  const uint64_t now = shared_at != 0 ? shared_at : options_.now();
  size_t total = 0;
  for (const auto& [other, each] : applications_) total += each.pipelines.size();
  if (!applications_.contains(name) && applications_.size() >= kMaxApplications)
    return absl::FailedPreconditionError(
        "the daemon has pipelines of 1,000 programs, and takes no more");
  Application none;
  const Application& before = applications_.contains(name) ? applications_.at(name) : none;

  internal::ApplicationRow row = before.row;
  if (now >= row.recorded_at() &&
      row.application().SerializeAsString() != request.application().SerializeAsString()) {
    *row.mutable_application() = request.application();
    row.set_recorded_at(now);
    row.clear_unrecorded();
  }
  for (const auto& [cause, count] : request.unrecorded()) {
    if (row.unrecorded().size() < kMaxCauses || row.unrecorded().contains(cause))
      (*row.mutable_unrecorded())[cause] = std::max((*row.mutable_unrecorded())[cause], count);
  }
  const std::string encoded_setup = request.setup().SerializeAsString();
  const uint32_t setup =
      std::ranges::find(row.setups(), encoded_setup, &v1::DeviceSetup::SerializeAsString) -
      row.setups().begin();
  if (setup == static_cast<uint32_t>(row.setups_size())) *row.add_setups() = request.setup();
  Rows rows = {{RowName("application", name), row.SerializeAsString()}};

  std::map<uint64_t, Pipeline> changed;
  uint64_t next_number = before.next_number;
  internal::JobPipelinesRow of_job;
  Ids seen;
  for (const v1::RecordedPipeline& each : request.pipelines()) {
    const Digest id = Digest::Trusted(each.id());
    if (!seen.insert(id).second) continue;
    if (request.job() != 0) of_job.add_ids(each.id());
    const auto known = before.numbers.find(id);
    if (known == before.numbers.end()) {
      changed[next_number++] = {id, setup, now, shared_at, request.job()};
    } else if (const Pipeline& old = before.pipelines.at(known->second);
               (old.only_for_job != 0 && old.only_for_job != request.job() && shared_at == 0) ||
               shared_at > old.shared_at || now > old.seen_at + options_.lifetime.count() / 32) {
      store_.Touch(RecordKey(name, id));
      changed[known->second] = {
          id, old.setup, std::max(now, old.seen_at), std::max(shared_at, old.shared_at),
          shared_at != 0 || old.only_for_job == request.job() ? old.only_for_job : 0};
    }
  }
  const size_t added = next_number - before.next_number;
  if (row.setups_size() > kMaxSetups ||
      (added > 0 && total + added > store_.LiveBytesAllowed() / kStoreBytesForAPipeline))
    return absl::FailedPreconditionError(
        "the store has no room for more pipelines; raise --max-size");
  for (const auto& [number, pipeline] : changed) rows.push_back(RowOf(name, number, pipeline));
  if (of_job.ids_size() > 0) {
    of_job.set_program(name);
    const std::string value = of_job.SerializeAsString();
    rows.emplace_back(
        absl::StrCat("pipelines/job/", SortableHex(request.job()), "/", Digest::Of(value).hex()),
        value);
  }
  RETURN_IF_ERROR(Write(rows));

  Application& application = applications_[name];
  application.row = std::move(row);
  application.next_number = next_number;
  for (const auto& [number, pipeline] : changed) {
    application.pipelines[number] = pipeline;
    application.numbers[pipeline.id] = number;
  }
  if (of_job.ids_size() > 0) jobs_[request.job()][name].merge(seen);
  return absl::OkStatus();
}

std::vector<v1::PipelineApplication> PipelineCatalog::Applications() const {
  const MutexLock lock(mutex_);
  std::vector<v1::PipelineApplication> all;
  all.reserve(applications_.size());
  for (const auto& [name, application] : applications_)
    all.push_back(application.row.application());
  return all;
}

absl::StatusOr<v1::RecordedPipeline> PipelineCatalog::Describe(const std::string& program,
                                                               const Digest& id) const {
  ASSIGN_OR_RETURN(const shadercache::Record record, store_.Get(RecordKey(program, id)));
  v1::RecordedPipeline pipeline;
  if (pipeline.ParseFromString(record.value)) return pipeline;
  return absl::DataLossError("it cannot be decoded");
}

absl::StatusOr<internal::BuilderRequest::Build> PipelineCatalog::Load(const std::string& program,
                                                                      const Digest& id) {
  internal::BuilderRequest::Build build;
  const auto read = [&]() -> absl::Status {
    ASSIGN_OR_RETURN(*build.mutable_pipeline(), Describe(program, id));
    for (const v1::PipelineObject& object : build.pipeline().objects()) {
      if (IsModule(object)) {
        ASSIGN_OR_RETURN(*build.add_modules(), store_.GetBlob(Digest::Trusted(object.content())));
      }
    }
    return absl::OkStatus();
  };
  absl::Status status = read();
  if (status.ok()) return build;
  if (absl::IsUnavailable(status)) return status;
  const MutexLock lock(mutex_);
  if (applications_.contains(program))
    RETURN_IF_ERROR(DropPipelines(applications_.at(program), {id}));
  return absl::NotFoundError("its description has been evicted");
}

absl::Status PipelineCatalog::DropPipelines(Application& application,
                                            const std::vector<Digest>& ids) {
  const std::string name = ProgramOf(application.row.application());
  Rows rows;
  std::vector<Digest> keys;
  for (const Digest& id : ids) {
    if (application.numbers.contains(id))
      rows.emplace_back(RowName("list", name, SortableHex(application.numbers.at(id))), "");
    keys.push_back(RecordKey(name, id));
  }
  RETURN_IF_ERROR(Write(rows));
  for (const Digest& id : ids) {
    if (const auto gone = application.numbers.extract(id))
      application.pipelines.erase(gone.mapped());
  }
  return keys.empty() ? absl::OkStatus() : store_.Erase(keys, RemovalCause::kEvicted);
}

std::map<std::string, PipelineCatalog::Ids> PipelineCatalog::PipelinesOfJob(uint64_t job) const {
  const MutexLock lock(mutex_);
  return jobs_.contains(job) ? jobs_.at(job) : std::map<std::string, Ids>();
}

}  // namespace shadercache
