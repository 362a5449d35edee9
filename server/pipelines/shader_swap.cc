#include "server/pipelines/shader_swap.h"

#include "base/status_macros.h"
#include "proto/conversions.h"
#include "proto/pipeline_descriptions.h"
#include "server/compile/await_answers.h"

namespace shadercache {

absl::Status SwapShaders(const TieredCache& cache, Dispatcher& dispatcher,
                         const std::stop_token& stop, const std::string& application,
                         v1::VerifyPolicy policy, internal::BuilderRequest::Build& build) {
  v1::Batch batch;
  batch.set_verify(policy);
  const absl::StatusOr<BatchReader> reader = BatchReader::Open(cache.tools(), batch);
  if (!reader.ok()) return absl::OkStatus();
  std::vector<v1::PipelineObject*> objects;
  std::vector<CompileRequest> requests;
  for (v1::PipelineObject& object : *build.mutable_pipeline()->mutable_objects()) {
    if (!IsModule(object)) continue;
    v1::Item item;
    item.mutable_input()->mutable_digest()->set_sha256(object.content());
    item.set_project(application);
    item.set_traffic(v1::TRAFFIC_FARM);
    ASSIGN_OR_RETURN(const ShaderRequest shader, reader->Read(item));
    requests.push_back(
        {shader, application, application,
         std::make_shared<const std::string>(build.modules(static_cast<int>(objects.size())))});
    objects.push_back(&object);
  }
  for (int i = -1; const Answer& answer : AwaitAnswers(dispatcher, std::move(requests), stop)) {
    ++i;
    const absl::Status& error = answer.error;
    if (absl::IsCancelled(error) || absl::IsUnavailable(error) || absl::IsResourceExhausted(error))
      return error;
    if (!error.ok()) continue;
    v1::Shader shader;
    if (!shader.ParseFromString(answer.found.target->parts(answer.selection.is_reference).shader))
      continue;
    const v1::Blob& artifact = shader.artifact();
    const auto large =
        artifact.has_data() ? nullptr : cache.local().FindBlob(NameOf(artifact.digest()));
    if (!artifact.has_data() && large == nullptr)
      return absl::UnavailableError("a shader was evicted");
    build.set_modules(i, artifact.has_data() ? artifact.data() : *large);
    objects[i]->set_content(artifact.digest().sha256());
  }
  return absl::OkStatus();
}

}  // namespace shadercache
