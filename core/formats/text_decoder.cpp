#include "core/formats/text_decoder.h"

#include "core/base/result.h"

#include <iconv.h>

namespace opscope {

std::string TextDecoder::decode(std::string_view piece)
{
    const bool isFirst = !std::exchange(m_started, true);
    if (isFirst) {
        const auto zeroAt = [&](std::size_t i) {
            return piece.size() >= 4 && piece[i] == 0 && piece[i + 2] == 0 && piece[1 - i] != 0;
        };
        const bool little = piece.starts_with("\xFF\xFE") || zeroAt(1);
        if (little || piece.starts_with("\xFE\xFF") || zeroAt(0)) {
            m_converter.reset(iconv_open("UTF-8", little ? "UTF-16LE" : "UTF-16BE"), iconv_close);
        }
    }
    std::string text(piece);
    if (m_converter) {
        m_rest += piece;
        text.resize(m_rest.size() * 2);
        char* in = m_rest.data();
        char* out = text.data();
        std::size_t inLeft = m_rest.size();
        std::size_t outLeft = text.size();
        if (iconv(m_converter.get(), &in, &inLeft, &out, &outLeft) == static_cast<std::size_t>(-1) && errno != EINVAL) {
            throw Failure(Fault::Input, "it starts as UTF-16, but does not go on so");
        }
        m_rest.erase(0, m_rest.size() - inLeft);
        text.resize(text.size() - outLeft);
    }
    return isFirst && text.starts_with("\xEF\xBB\xBF") ? text.substr(3) : text;
}

} // namespace opscope
