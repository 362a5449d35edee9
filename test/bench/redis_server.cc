#include "test/bench/redis_server.h"

#include "test/support/ports.h"

namespace shadercache::testing {

Redis::Redis(std::span<const Served> shaders, const Certificates* tls) {
  const int port = FreePorts(1);
  Words command = {"redis-server", "--bind",       "127.0.0.1", "--save", "",
                   "--dir",        folder_.path(), "--port"};
  if (tls != nullptr) {
    command.insert(command.end(), {"0", "--tls-cert-file", tls->Cert("daemon"), "--tls-key-file",
                                   tls->Key("daemon"), "--tls-auth-clients", "no", "--tls-port"});
  }
  command.push_back(std::to_string(port));
  server_ = std::make_unique<Process>(command);
  Await("Redis", [&] {
    return server_->out().find("Ready to accept") != std::string::npos || !server_->running();
  });
  if (!server_->running()) throw std::runtime_error("Redis did not start: " + server_->out());
  connection_.reset(redisConnect("127.0.0.1", port));
  if (tls != nullptr) {
    const Owned<SSL_CTX> context(SSL_CTX_new(TLS_client_method()), SSL_CTX_free);
    tls_.reset(SSL_new(context.get()));
    SSL_set_fd(tls_.get(), connection_->fd);
    if (SSL_connect(tls_.get()) != 1) throw std::runtime_error("no TLS with Redis");
  }
  for (const Served& shader : shaders) {
    redisAppendCommand(connection_.get(), "SET %b %b", &shader.input, sizeof(shader.input),
                       shader.artifact.data(), shader.artifact.size());
    Send();
    NextReply();
  }
}

void Redis::Send() const {
  if (tls_ == nullptr) return;
  SSL_write(tls_.get(), connection_->obuf, static_cast<int>(sdslen(connection_->obuf)));
  sdsclear(connection_->obuf);
}

Owned<void> Redis::NextReply() const {
  void* reply = nullptr;
  if (tls_ == nullptr) redisGetReply(connection_.get(), &reply);
  while (tls_ != nullptr && redisGetReplyFromReader(connection_.get(), &reply) == REDIS_OK &&
         reply == nullptr) {
    std::array<char, 16 << 10> record;
    const int size = SSL_read(tls_.get(), record.data(), record.size());
    if (size <= 0) break;
    redisReaderFeed(connection_->reader, record.data(), size);
  }
  if (reply == nullptr) throw std::runtime_error("Redis did not answer");
  return {reply, freeReplyObject};
}

void Redis::Get(std::span<const Served> shaders) const {
  for (const Served& shader : shaders)
    redisAppendCommand(connection_.get(), "GET %b", &shader.input, sizeof(shader.input));
  Send();
  for (const Served& shader : shaders) {
    if (static_cast<redisReply*>(NextReply().get())->len != shader.artifact.size())
      throw std::runtime_error("Redis lost " + shader.name);
  }
}

}  // namespace shadercache::testing
