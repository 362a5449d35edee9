#include "proto/list_csv.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>
#include <absl/time/civil_time.h>

namespace shadercache {
namespace {

std::string TextCell(const std::string& text) {
  if (text.empty()) return text;
  const absl::string_view visible = absl::StripLeadingAsciiWhitespace(text);
  const bool is_formula = visible.size() < text.size() ||
                          absl::string_view("=+-@").find(text[0]) != absl::string_view::npos;
  const bool is_number = text.find_first_not_of("0123456789.,:/-+%eE ") == std::string::npos;
  return absl::StrCat(is_formula || is_number ? "\"'" : "\"",
                      absl::StrReplaceAll(text, {{"\"", "\"\""}}), "\"");
}

}  // namespace

std::string CsvHeading() {
  return "\xEF\xBB\xBF"
         "time_utc,name,project,result,cause,changes,message,traffic,job,target,verdict,culprit,"
         "proof,smoke_test,side_by_side,compiler,options,micros,input_bytes,key\r\n";
}

std::string CsvLine(const v1::ListRow& row) {
  const auto number = [](uint64_t value) { return value == 0 ? "" : std::to_string(value); };
  const std::string time =
      row.time() == 0
          ? ""
          : absl::StrReplaceAll(
                absl::FormatCivilTime(absl::CivilSecond() + static_cast<int64_t>(row.time())),
                {{"T", " "}});
  return absl::StrJoin({time,
                        TextCell(row.name()),
                        TextCell(row.project()),
                        row.result(),
                        row.cause(),
                        TextCell(absl::StrJoin(row.changes(), "; ")),
                        TextCell(row.message()),
                        row.traffic(),
                        number(row.job()),
                        TextCell(row.target()),
                        row.verdict(),
                        TextCell(row.culprit()),
                        row.proof(),
                        row.smoke_test(),
                        row.side_by_side(),
                        TextCell(row.compiler()),
                        TextCell(absl::StrJoin(row.options(), " ")),
                        number(row.micros()),
                        number(row.input_bytes()),
                        TextCell(row.key())},
                       ",") +
         "\r\n";
}

}  // namespace shadercache
