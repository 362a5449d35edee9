#include "test/bench/echo_server.h"

#include <iostream>
#include <thread>

#include <grpcpp/grpcpp.h>

namespace shadercache::testing {
namespace {

struct EchoCall {
  EchoCall(bench::Echo::AsyncService& service, grpc::ServerCompletionQueue& queue) {
    service.RequestGet(&context, &request, &responder, &queue, &queue, this);
  }

  grpc::ServerContext context;
  bench::Number request;
  grpc::ServerAsyncResponseWriter<bench::Bytes> responder{&context};
  bool answered = false;
};

}  // namespace

Echo::Echo(std::span<const Served> shaders) {
  for (size_t i = 0; i < shaders.size(); ++i)
    WriteFile(folder_ / std::to_string(i), shaders[i].artifact);
  server_ = std::make_unique<Process>(
      Words{fs::read_symlink("/proc/self/exe"), "--echo", folder_.path()});
  Await("the echo server", [&] { return server_->out().ends_with('\n'); });
  grpc::ChannelArguments arguments;
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  arguments.SetInt(GRPC_ARG_ENABLE_RETRIES, 0);
  stub_ = bench::Echo::NewStub(
      grpc::CreateCustomChannel("127.0.0.1:" + std::to_string(std::stoi(server_->out())),
                                grpc::InsecureChannelCredentials(), arguments));
}

void Echo::Serve(const fs::path& folder) {
  std::vector<bench::Bytes> responses;
  for (fs::path file; fs::exists(file = folder / std::to_string(responses.size()));)
    responses.emplace_back().set_value(ReadFile(file));
  bench::Echo::AsyncService service;
  grpc::ServerBuilder builder;
  int port = 0;
  builder.AddListeningPort("127.0.0.1:0", grpc::InsecureServerCredentials(), &port)
      .RegisterService(&service);
  const auto queue = builder.AddCompletionQueue();
  const auto server = builder.BuildAndStart();
  std::cout << port << '\n' << std::flush;
  new EchoCall(service, *queue);
  void* tag = nullptr;
  for (bool ok = false; queue->Next(&tag, &ok);) {
    auto* const call = static_cast<EchoCall*>(tag);
    if (!ok || std::exchange(call->answered, true)) {
      delete call;
      continue;
    }
    call->responder.Finish(responses.at(call->request.value()), grpc::Status::OK, call);
    new EchoCall(service, *queue);
  }
  std::exit(0);
}

size_t Echo::Get(size_t number) const {
  grpc::ClientContext context;
  bench::Number request;
  request.set_value(number);
  bench::Bytes response;
  const grpc::Status status = stub_->Get(&context, request, &response);
  if (!status.ok()) throw std::runtime_error(status.error_message());
  return response.value().size();
}

}  // namespace shadercache::testing
