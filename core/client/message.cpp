#include "core/client/message.h"

#include "core/base/text.h"

#include <functional>

namespace opscope::protocol {
namespace {

/// Puts what `change` gives, if anything, in the place of each text under the key "plan".
std::string changePlans(std::string_view line,
                        const std::function<std::optional<std::string>(std::string_view)>& change)
{
    // No text holds this, since its quotes would be escaped there.
    constexpr std::string_view key = R"("plan":")";
    std::string changed;
    for (auto at = line.find(key); at != std::string_view::npos; at = line.find(key)) {
        changed += line.substr(0, at + key.size());
        line.remove_prefix(at + key.size());
        const std::string_view text = line.substr(0, line.find('"'));
        if (const auto other = change(text)) {
            changed += *other;
            line.remove_prefix(text.size());
        }
    }
    changed += line;
    return changed;
}

/// No base64 starts so.
std::string markFor(std::size_t number)
{
    return '#' + std::to_string(number);
}

} // namespace

std::string Outgoing::mark(std::string_view plan)
{
    return m_plans.emplace(markFor(m_plans.size()), plan).first->first;
}

std::string Outgoing::line(const Json& json) const
{
    return changePlans(compactJson(json), [&](std::string_view text) {
        const auto marked = m_plans.find(text);
        return marked != m_plans.end() ? std::optional(toBase64(marked->second)) : std::nullopt;
    });
}

Incoming::Incoming(std::string_view line) : m_json(JsonView::parse(withoutPlans(line))) {}

std::string Incoming::withoutPlans(std::string_view line)
{
    return changePlans(line, [&](std::string_view text) {
        constexpr std::size_t shortest = 1024;
        auto bytes = text.size() < shortest ? std::nullopt : fromBase64(text);
        return bytes ? std::optional(m_plans.emplace(markFor(m_plans.size()), std::move(*bytes)).first->first)
                     : std::nullopt;
    });
}

std::string Incoming::planIn(const JsonView& object) const
{
    const std::string text = object.text("plan", "");
    const auto marked = m_plans.find(text);
    auto bytes = marked != m_plans.end() ? marked->second : fromBase64(text);
    if (!bytes) {
        object["plan"].reject("expected base64");
    }
    return std::move(*bytes);
}

} // namespace opscope::protocol
