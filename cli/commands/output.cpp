#include "cli/commands/output.hpp"

#include "base/text.hpp"
#include "base/write_file.hpp"
#include "tuner/formats/destination.hpp"

namespace autotune::cli {

Output::Output(const std::string& file, const Environment& environment, std::vector<fs::path> inputs) {
  const std::string extension = lower_case(fs::path(file).extension().string());
  if (extension == ".json") format_ = tuner::t4_text;
  if (extension == ".csv") format_ = tuner::csv_text;
  if (extension == ".html") format_ = tuner::page_text;
  if (format_ == nullptr)
    fail_input("--output {}: the extension names the format; use .json for T4 results, .csv or .html", file);
  path_ = tuner::checked_destination(file, "--output", environment, std::move(inputs));
}

Output Output::page(const std::string& file, const Environment& environment, std::vector<fs::path> inputs) {
  if (lower_case(fs::path(file).extension().string()) != ".html")
    fail_input("--output {}: a report is a web page; end its name in .html", file);
  return {file, environment, std::move(inputs)};
}

void Output::write(const tuner::Runs& runs) const { write_file(path_, valid_utf8(format_(runs))); }

}  // namespace autotune::cli
