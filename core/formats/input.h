#pragma once

#include "core/formats/plan.h"
#include "core/measure/run.h"

#include <filesystem>

namespace opscope {

enum class Format { Document, FrontendJson, Plan, Results };

/// Whatever a person hands over, with its format found from its content.
struct Input {
    Format format = Format::Document;
    Document document;     ///< For every format. For results: the graph of each run, its dims as numbers.
    std::vector<Run> runs; ///< Of results.
    std::optional<Plan> plan;
    std::vector<std::string> warnings;

    [[nodiscard]] std::vector<Problem> problems() const;
    /// Whether cudnn-frontend wrote the graphs, with every dim and stride spelt out.
    [[nodiscard]] bool isImported() const { return format == Format::FrontendJson || format == Format::Plan; }
};

/// `origin` names the content in errors, and its stem names graphs that have no name.
Result<Input> readInput(std::string content, const std::string& origin);
/// "-" is standard input.
Result<Input> loadInput(const std::filesystem::path& path);

/// UTF-8 from text as editors and terminals save it: with a byte order mark, or in UTF-16. Throws Failure.
std::string decodeText(std::string content);

} // namespace opscope
