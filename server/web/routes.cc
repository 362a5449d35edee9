#include "server/web/routes.h"

#include <httplib.h>

#include "base/sibling_program.h"
#include "base/status_macros.h"
#include "proto/json.h"
#include "proto/list_csv.h"
#include "server/access/tls.h"
#include "server/admin/explanation.h"
#include "server/monitor/metrics.h"
#include "server/web/views.h"

namespace shadercache {
namespace {

using httplib::Request;
using httplib::Response;

constexpr char kText[] = "text/plain; charset=utf-8";

httplib::Server::Handler Granted(
    Core& core, std::function<absl::Status(const Grant&, const Request&, Response&)> answer) {
  return [&core, answer = std::move(answer)](const Request& request, Response& response) {
    const auto grant = ReaderOf(*core.authenticator, request);
    if (const absl::Status status =
            grant.ok() ? answer(**grant, request, response) : grant.status();
        !status.ok())
      Refuse(response, status);
  };
}

httplib::Server::Handler JsonRoute(
    Core& core, std::function<absl::StatusOr<views::Json>(const Grant&, const Request&)> view) {
  return Granted(core,
                 [view = std::move(view)](const Grant& grant, const Request& request,
                                          Response& response) -> absl::Status {
                   ASSIGN_OR_RETURN(const views::Json json, view(grant, request));
                   // With a charset httplib leaves it uncompressed, which spares each request its
                   // slowest Brotli.
                   response.set_content(
                       json.dump(-1, ' ', false, views::Json::error_handler_t::replace) + "\n",
                       "application/json; charset=utf-8");
                   return absl::OkStatus();
                 });
}

absl::Status SendCsv(Core& core, const Grant& grant, const Request& request, Response& response) {
  ASSIGN_OR_RETURN(const v1::ListRequest list, views::ListRequestOf(request.params));
  // Once the body has begun, no error can be told.
  v1::ListRequest trial = list;
  trial.set_limit(1);
  ASSIGN_OR_RETURN(const views::Json first, views::List(core, grant, trial));
  response.set_header(
      "Content-Disposition",
      absl::StrCat("attachment; filename=", first["kind"].get<std::string>(), ".csv"));
  // httplib would compress a type that starts with text/.
  response.set_chunked_content_provider(
      "application/csv; charset=utf-8", [&core, grant, list](size_t, httplib::DataSink& sink) {
        bool is_sent = true;
        std::string text = CsvHeading();
        const absl::Status listed = core.lists.List(list, grant, [&](const v1::ListPage& page) {
          for (const v1::ListRow& row : page.rows()) text += CsvLine(row);
          is_sent = text.empty() || sink.write(text.data(), text.size());
          text.clear();
          return is_sent;
        });
        if (listed.ok() && is_sent) sink.done();
        return listed.ok() && is_sent;
      });
  return absl::OkStatus();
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

absl::StatusOr<std::shared_ptr<const Grant>> ReaderOf(const Authenticator& authenticator,
                                                      const Request& request) {
  ASSIGN_OR_RETURN(auto grant, authenticator.Identify(
                                   {request.get_header_value("Authorization"),
                                    request.ssl == nullptr ? "" : CommonNameOfPeer(*request.ssl)}));
  RETURN_IF_ERROR(grant->Require(Role::kRead));
  if (request.path == "/metrics" || request.path == "/stats")
    RETURN_IF_ERROR(grant->RequireAllProjects());
  return grant;
}

Routes::Routes(Core& core, httplib::Server& server, const std::string& grpc_address) : core_(core) {
  server.set_mount_point("/", SiblingProgram("../share/shadercache/web"));
  server.Get("/healthz",
             [](const Request&, Response& response) { response.set_content("ok\n", kText); });
  server.Get("/readyz", [this](const Request&, Response& response) {
    draining_ ? Refuse(response, absl::UnavailableError("draining"))
              : response.set_content("ok\n", kText);
  });
  server.Get("/metrics",
             Granted(core, [&core](const Grant& grant, const Request&, Response& response) {
               response.set_content(MetricsOf(core.StatsFor(grant)),
                                    "text/plain; version=0.0.4; charset=utf-8");
               return absl::OkStatus();
             }));
  server.Get("/stats", JsonRoute(core, [&core](const Grant& grant, const Request&) {
               return ToJson(core.StatsFor(grant));
             }));
  server.Get("/api/daemon", JsonRoute(core, [grpc_address](const Grant&, const Request&) {
               return views::Json{{"address", grpc_address}};
             }));
  server.Get("/api/overview", JsonRoute(core, [&core](const Grant& grant, const Request& request) {
               return views::Overview(core, grant, request.get_param_value("span"));
             }));
  server.Get("/api/jobs", JsonRoute(core, [&core](const Grant& grant, const Request&) {
               return views::Jobs(core, grant);
             }));
  server.Get(
      "/api/list",
      JsonRoute(
          core, [&core](const Grant& grant, const Request& request) -> absl::StatusOr<views::Json> {
            ASSIGN_OR_RETURN(const v1::ListRequest list, views::ListRequestOf(request.params));
            return views::List(core, grant, list);
          }));
  server.Get("/api/list[.]csv", Granted(core, std::bind_front(SendCsv, std::ref(core))));
  AddShaderRoutes(server);
}

void Routes::AddShaderRoutes(httplib::Server& server) {
  const auto files_of =
      [this](const Grant& grant,
             const Request& request) -> absl::StatusOr<std::shared_ptr<const internal::Files>> {
    ASSIGN_OR_RETURN(const Digest key, KeyVisibleTo(grant, core_.cache, KeyIn(request).bytes()));
    return reproducers_.Get(key);
  };
  const std::string shader = "/api/shaders/([0-9a-fA-F]{64})";
  server.Get(shader, JsonRoute(core_, [this](const Grant& grant, const Request& request) {
               return views::Shader(core_, grant, KeyIn(request));
             }));
  server.Get(shader + "/reproducer",
             JsonRoute(core_,
                       [files_of](const Grant& grant,
                                  const Request& request) -> absl::StatusOr<views::Json> {
                         ASSIGN_OR_RETURN(const auto files, files_of(grant, request));
                         std::map<std::string, size_t> sizes;
                         for (const auto& [name, bytes] : files->by_name())
                           sizes[name] = bytes.size();
                         return views::Json(sizes);
                       }));
  server.Get(shader + "/reproducer/([A-Za-z.]{1,32})",
             Granted(core_,
                     [files_of](const Grant& grant, const Request& request,
                                Response& response) -> absl::Status {
                       ASSIGN_OR_RETURN(const auto files, files_of(grant, request));
                       const auto file = files->by_name().find(request.matches[2].str());
                       if (file == files->by_name().end())
                         return absl::NotFoundError("the reproducer has no such file");
                       response.set_content(file->second, TypeOf(file->first));
                       return absl::OkStatus();
                     }));
}

}  // namespace shadercache
