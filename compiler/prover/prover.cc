#include "compiler/prover/prover.h"

namespace shadercache::prover {

Result Prove(const spirv::Module& reference, const spirv::Module& candidate) {
  if (Serialize(reference) == Serialize(candidate)) return {};
  return {Outcome::kUnsupported, "the prover knows only modules that are the same word for word"};
}

}  // namespace shadercache::prover
