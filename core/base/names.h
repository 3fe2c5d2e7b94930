#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace opscope {

/// The spelling of each value of an enum, in files and on the command line.
template <typename Enum, std::size_t Count>
struct NameTable {
    std::array<std::pair<Enum, std::string_view>, Count> entries;

    [[nodiscard]] std::string name(Enum value) const
    {
        for (const auto& [candidate, text] : entries) {
            if (candidate == value) {
                return std::string(text);
            }
        }
        return {};
    }

    [[nodiscard]] std::optional<Enum> find(std::string_view wanted) const
    {
        for (const auto& [value, text] : entries) {
            if (text == wanted) {
                return value;
            }
        }
        return std::nullopt;
    }

    [[nodiscard]] std::vector<std::string> names() const
    {
        std::vector<std::string> all;
        all.reserve(Count);
        for (const auto& entry : entries) {
            all.emplace_back(entry.second);
        }
        return all;
    }
};

} // namespace opscope
