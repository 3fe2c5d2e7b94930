#pragma once

#include "core/graph/graph.h"

#include <array>
#include <functional>
#include <unordered_map>

namespace opscope::paste {

inline constexpr std::size_t maxGraphs = 10'000;

/// The distinct graphs of a text. Two that differ only in names and uids are one.
class Harvest {
public:
    /// A log mentions a graph when it is made and again when it runs. Its repeats are the larger of the two counts.
    enum class Mention { Made, Run, Passing };

    /// `read` is called only for a `text` that has not been seen before. It may throw Failure.
    void add(std::string_view text, const std::function<std::vector<Graph>()>& read, Mention mention = Mention::Made);
    /// Records something that looked like a graph and could not be read.
    void reject(const std::string& problem);

    void setLine(std::size_t line) { m_line = line; }
    [[nodiscard]] const std::vector<std::string>& problems() const { return m_problems; }
    std::vector<Graph> take();

private:
    struct Entry {
        Graph graph;
        std::array<std::int64_t, 3> mentions{};
    };

    std::size_t m_line = 0;
    std::vector<Entry> m_entries;
    std::unordered_map<std::size_t, std::size_t> m_byMeaning;
    std::unordered_map<std::size_t, std::vector<std::size_t>> m_byText;
    std::vector<std::string> m_problems;
};

} // namespace opscope::paste
