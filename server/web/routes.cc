#include "server/web/routes.h"

#include <absl/cleanup/cleanup.h>
#include <httplib.h>

#include "base/sibling_program.h"
#include "proto/json.h"
#include "server/admin/explanation.h"
#include "server/monitor/metrics.h"
#include "server/web/views.h"

namespace shadercache {
namespace {

using httplib::Request;
using httplib::Response;

constexpr char kText[] = "text/plain; charset=utf-8";

void Send(Response& response, const absl::StatusOr<views::Json>& json) {
  if (!json.ok()) return Refuse(response, json.status());
  // With a charset httplib leaves it uncompressed, which spares each request its slowest Brotli.
  response.set_content(json->dump(-1, ' ', false, views::Json::error_handler_t::replace) + "\n",
                       "application/json; charset=utf-8");
}

Digest KeyIn(const Request& request) { return *Digest::FromHex(request.matches[1].str()); }

const char* TypeOf(const std::string& name) {
  return name.ends_with(".png")   ? "image/png"
         : name.ends_with(".spv") ? "application/octet-stream"
                                  : kText;
}

}  // namespace

void Refuse(Response& response, const absl::Status& status) {
  response.status = absl::IsInvalidArgument(status)      ? 400
                    : absl::IsUnauthenticated(status)    ? 401
                    : absl::IsPermissionDenied(status)   ? 403
                    : absl::IsNotFound(status)           ? 404
                    : absl::IsFailedPrecondition(status) ? 409
                                                         : 503;
  response.set_content(absl::StrCat(status.message(), "\n"), kText);
}

Routes::Routes(Core& core, httplib::Server& server) : core_(core) {
  server.set_mount_point("/", SiblingProgram("../share/shadercache/web"));
  server.Get("/healthz",
             [](const Request&, Response& response) { response.set_content("ok\n", kText); });
  server.Get("/readyz", [this](const Request&, Response& response) {
    draining_ ? Refuse(response, absl::UnavailableError("draining"))
              : response.set_content("ok\n", kText);
  });
  server.Get("/metrics", [&core](const Request&, Response& response) {
    response.set_content(MetricsOf(core.Stats()), "text/plain; version=0.0.4; charset=utf-8");
  });
  server.Get("/stats",
             [&core](const Request&, Response& response) { Send(response, ToJson(core.Stats())); });
  server.Get("/api/overview", [&core](const Request& request, Response& response) {
    Send(response, views::Overview(core, request.get_param_value("span")));
  });
  server.Get("/api/shaders", [&core](const Request& request, Response& response) {
    Send(response, views::Search(core, request.get_param_value("q")));
  });
  const std::string shader = "/api/shaders/([0-9a-fA-F]{64})";
  server.Get(shader, [&core](const Request& request, Response& response) {
    Send(response, views::Shader(core, KeyIn(request)));
  });
  server.Get(shader + "/reproducer", [this](const Request& request, Response& response) {
    const auto files = Reproducer(KeyIn(request));
    if (!files.ok()) return Refuse(response, files.status());
    std::map<std::string, size_t> sizes;
    for (const auto& [name, bytes] : (*files)->by_name()) sizes[name] = bytes.size();
    Send(response, views::Json(sizes));
  });
  server.Get(shader + "/reproducer/([A-Za-z.]{1,32})",
             [this](const Request& request, Response& response) {
               const auto files = Reproducer(KeyIn(request));
               if (!files.ok()) return Refuse(response, files.status());
               const auto file = (*files)->by_name().find(request.matches[2].str());
               if (file == (*files)->by_name().end())
                 return Refuse(response, absl::NotFoundError("the reproducer has no such file"));
               response.set_content(file->second, TypeOf(file->first));
             });
}

absl::StatusOr<std::shared_ptr<const internal::Files>> Routes::Reproducer(const Digest& key) {
  if (!PeekLive(core_.cache, key)) return NotCached();
  if (auto made = reproducers_.Get(key).value) return made;
  if (is_making_.exchange(true))
    return absl::UnavailableError("the daemon is making one; try again in a moment");
  const absl::Cleanup at_last = [this] { is_making_ = false; };
  ASSIGN_OR_RETURN(internal::Files files,
                   MakeReproducer(core_.cache, core_.checker, core_.pools.device, key,
                                  [this] { return draining_.load(); }));
  auto made = std::make_shared<const internal::Files>(std::move(files));
  reproducers_.Put(key, made, made->ByteSizeLong());
  return made;
}

}  // namespace shadercache
