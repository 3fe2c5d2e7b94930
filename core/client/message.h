#pragma once

#include "core/formats/json.h"

#include <map>

/// A line of the protocol. Plans are most of its length, and the JSON library would take longer over them than cuDNN
/// takes to load them. So it is shown only a mark in the place of each, which is always under the key "plan".
namespace opscope::protocol {

class Outgoing {
public:
    /// What to put in the JSON for a plan, which must outlive this.
    std::string mark(std::string_view plan);
    [[nodiscard]] std::string line(const Json& json) const;

private:
    std::map<std::string, std::string_view, std::less<>> m_plans; ///< By mark.
};

class Incoming {
public:
    /// Throws Failure for a line that is not JSON.
    explicit Incoming(std::string_view line);

    [[nodiscard]] const JsonView& json() const { return m_json; }
    /// That of the message, or of an object in it.
    [[nodiscard]] std::string planIn(const JsonView& object) const;

private:
    std::string withoutPlans(std::string_view line);

    std::map<std::string, std::string> m_plans; ///< By mark.
    JsonView m_json;
};

} // namespace opscope::protocol
