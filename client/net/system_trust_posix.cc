#include "client/net/system_trust.h"

namespace shadercache {

void TrustSystemAuthorities(SSL_CTX* context) { SSL_CTX_set_default_verify_paths(context); }

}  // namespace shadercache
