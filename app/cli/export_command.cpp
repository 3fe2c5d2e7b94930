#include "app/cli/context.h"
#include "app/cli/terminal.h"
#include "core/base/files.h"
#include "core/formats/document.h"
#include "core/formats/frontend_json.h"

#include <nlohmann/json.hpp>

#include <algorithm>

namespace opscope::cli {
namespace {

std::string asDocument(const Input& input, const Options& options)
{
    Document document{.dimensions = input.document.dimensions};
    const Document all = input.editable();
    for (const auto index : chosenGraphs(input, options)) {
        document.graphs.push_back(all.graphs[index]);
    }
    return writeDocument(document);
}

std::string asFrontendJson(const Input& input, const Options& options)
{
    std::vector<std::string> warnings;
    std::string text = orThrow(writeFrontendJson(input.problems().at(chosenGraph(input, options)),
                                                 dialects.find(options.dialect).value(), warnings));
    std::ranges::for_each(warnings, notice);
    return text;
}

} // namespace

ExitStatus exportGraph(const Options& options)
{
    const Input input = load(options.files.front());
    checkOutput(options);
    const std::string text = options.kind == "document" ? asDocument(input, options) : asFrontendJson(input, options);
    if (!options.output) {
        printData(text);
        return Yes;
    }
    orThrow(writeFile(*options.output, text));
    if (options.json) {
        printData(prettyJson({{"file", *options.output}}));
    }
    return Yes;
}

} // namespace opscope::cli
