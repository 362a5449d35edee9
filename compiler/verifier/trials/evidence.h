#pragma once

#include <map>
#include <string>

#include "compiler/verifier/trials/comparison.h"

namespace shadercache::verifier {

/// Contents by file name.
using Files = std::map<std::string, std::string>;

/// What someone needs to look into a difference: inputs.txt, differences.txt and, where the first
/// mismatch is in a picture, comparison.png of the reference, the candidate and their difference.
Files WriteEvidence(const Plan& plan, const Trial& trial, const Comparison& comparison);

}  // namespace shadercache::verifier
