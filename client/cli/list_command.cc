// `list`.

#include <iostream>

#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>
#include <absl/strings/str_join.h>

#include "client/cli/commands.h"
#include "client/cli/fail.h"
#include "client/cli/short_key.h"
#include "client/cli/text.h"
#include "proto/json.h"
#include "proto/list_csv.h"

namespace shadercache::cli {
namespace {

void PrintListRow(const v1::ListRow& row) {
  const std::string& state = !row.cause().empty()    ? row.cause()
                             : !row.result().empty() ? row.result()
                                                     : row.verdict();
  std::vector<std::string> details(row.changes().begin(), row.changes().end());
  if (!row.message().empty()) details.push_back(row.message().substr(0, row.message().find('\n')));
  std::cout << Printable(
                   absl::StrFormat("%s  %-*.*s  %-13s  %s%s%s%s", Date(row.time()), kShortKeyDigits,
                                   kShortKeyDigits, row.key(), Spaced(state),
                                   row.name().empty() ? "unnamed" : row.name(),
                                   row.project().empty() ? "" : " (" + row.project() + ")",
                                   row.target().empty() ? "" : " on " + row.target(),
                                   details.empty() ? "" : ": " + absl::StrJoin(details, "; ")))
            << '\n';
}

}  // namespace

int RunList(const AdminClient& client, const Arguments& arguments) {
  std::optional<v1::ListPage> head;
  const absl::Status status = client.List(arguments.list, [&](v1::ListPage& page) {
    if (arguments.csv && !head) std::cout << CsvHeading();
    for (const v1::ListRow& row : page.rows()) {
      if (arguments.csv) {
        std::cout << CsvLine(row);
      } else {
        arguments.json ? PrintJson(ToJson(row)) : PrintListRow(row);
      }
    }
    page.clear_rows();
    head = std::move(page);
  });
  if (!status.ok())
    return Fail(status, absl::IsInvalidArgument(status) ? kExitUsage : kExitFailure);
  if (head && head->total() == 0 && !arguments.json && !arguments.csv)
    std::cout << "no " << head->kind() << " match\n";
  if (head && head->history_starts_at() > arguments.list.since())
    PrintError("the history of requests goes back only to " + Date(head->history_starts_at()));
  return 0;
}

}  // namespace shadercache::cli
