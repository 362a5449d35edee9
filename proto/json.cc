#include "proto/json.h"

#include "proto/conversions.h"

namespace shadercache {

nlohmann::ordered_json JsonOfEvidence(const v1::Evidence& evidence) {
  nlohmann::ordered_json json = {{"proof", Name(evidence.proof())},
                                 {"smoke_test", Name(evidence.smoke_test())}};
  if (!evidence.smoke_test_reason().empty())
    json["smoke_test_reason"] = evidence.smoke_test_reason();
  json["side_by_side"] = NameOfRun(evidence.side_by_side());
  return json;
}

}  // namespace shadercache
