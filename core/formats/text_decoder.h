#pragma once

#include <memory>
#include <string>

namespace opscope {

/// Turns text as editors and terminals save it, with a byte order mark or in UTF-16, into UTF-8, piece by piece.
class TextDecoder {
public:
    /// The first piece must hold the first four bytes, if there are that many. Throws Failure.
    std::string decode(std::string_view piece);

private:
    bool m_started = false;
    std::shared_ptr<void> m_converter;
    std::string m_rest; ///< The start of a character that the last piece cut.
};

} // namespace opscope
