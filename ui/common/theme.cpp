#include "ui/common/theme.h"

#include "core/diagram/diagram.h"

#include <QApplication>
#include <QPainter>
#include <QProxyStyle>
#include <QStyleOption>

#include <cmath>

namespace opscope::ui {
namespace {

const Theme& themeFor(bool dark)
{
    static const Theme lightTheme{0xF1F2F4, 0xFFFFFF, 0xF8F9FB, 0xD5D9E0, 0xC4C9D2, 0x1D2129,
                                  0x646C7A, 0x2563D9, 0x1A7F45, 0xC62F2F, 0x9A6700, 0x7C8594};
    static const Theme darkTheme{0x272A30, 0x1E2025, 0x17191D, 0x33373F, 0x474C56, 0xE4E6EA,
                                 0x9AA2AF, 0x5C9BFF, 0x4CC37E, 0xFF7B72, 0xE3B341, 0x8B94A3};
    return dark ? darkTheme : lightTheme;
}

/// Fusion is the one style that follows the palette on every platform. It takes its outlines from a darkened window
/// colour, and so has none to speak of in a dark theme.
class Style : public QProxyStyle {
public:
    Style() : QProxyStyle("Fusion") {}

    /// Fusion's own popup lists every item at once, and runs off the screen. A style sheet would freeze the palette.
    int styleHint(StyleHint hint, const QStyleOption* option, const QWidget* widget,
                  QStyleHintReturn* answer) const override
    {
        return hint == SH_ComboBox_Popup ? 0 : QProxyStyle::styleHint(hint, option, widget, answer);
    }

    void drawPrimitive(PrimitiveElement element, const QStyleOption* option, QPainter* painter,
                       const QWidget* widget) const override
    {
        QProxyStyle::drawPrimitive(element, option, painter, widget);
        if ((element == PE_IndicatorCheckBox || element == PE_FrameLineEdit) && Theme::isDark()) {
            const Theme& theme = Theme::current();
            painter->save();
            painter->setRenderHint(QPainter::Antialiasing);
            painter->setPen(option->state.testFlag(State_HasFocus) ? theme.accent
                            : element == PE_FrameLineEdit          ? theme.border
                                                                   : theme.wire);
            painter->setBrush(Qt::NoBrush);
            painter->drawRoundedRect(QRectF(option->rect).adjusted(0.5, 0.5, -0.5, -0.5), 2, 2);
            painter->restore();
        }
    }

    void drawControl(ControlElement element, const QStyleOption* option, QPainter* painter,
                     const QWidget* widget) const override
    {
        QProxyStyle::drawControl(element, option, painter, widget);
        if (element == CE_TabBarTabShape && option->state.testFlag(State_Selected)) {
            painter->fillRect(option->rect.left() + 1, option->rect.top(), option->rect.width() - 2, 2,
                              Theme::current().accent);
        }
    }
};

} // namespace

bool Theme::isDark()
{
    return QApplication::palette().color(QPalette::Window).lightness() < 128;
}

const Theme& Theme::current()
{
    return themeFor(isDark());
}

void Theme::apply(bool dark)
{
    const Theme& theme = themeFor(dark);
    QPalette palette(dark ? theme.window.lighter(125) : theme.window, theme.window);
    for (const auto role : {QPalette::WindowText, QPalette::Text, QPalette::ButtonText, QPalette::ToolTipText}) {
        palette.setColor(role, theme.text);
        palette.setColor(QPalette::Disabled, role, blend(theme.window, theme.text, 0.4F));
    }
    palette.setColor(QPalette::Base, theme.surface);
    palette.setColor(QPalette::ToolTipBase, theme.surface);
    palette.setColor(QPalette::AlternateBase, blend(theme.surface, theme.window, 0.5F));
    palette.setColor(QPalette::PlaceholderText, theme.dimText);
    palette.setColor(QPalette::Highlight, blend(theme.surface, theme.accent, dark ? 0.35F : 0.22F));
    palette.setColor(QPalette::HighlightedText, theme.text);
    palette.setColor(QPalette::Link, theme.accent);
    if (!dynamic_cast<Style*>(QApplication::style())) {
        QApplication::setStyle(new Style);
    }
    QApplication::setPalette(palette);
}

QColor Theme::of(Status status) const
{
    switch (status) {
    case Status::Built:
    case Status::Timed:
        return good;
    case Status::Listed:
    case Status::Excluded:
        return dimText;
    case Status::Unavailable:
        return doubt;
    default:
        return bad;
    }
}

QColor Theme::ofSeries(int index)
{
    static constexpr std::array<QRgb, 10> colours{0x2F7FE0, 0xE8860C, 0x12A37F, 0xCF5BB0, 0x8A63E8,
                                                  0x35B6D8, 0xD9534A, 0x9A9A1E, 0x9C6B4A, 0x7C8594};
    const QColor colour(colours.at(index % colours.size()));
    return isDark() ? colour.lighter(115) : colour;
}

QColor Theme::ofCategory(const std::string& category)
{
    return {Diagram::colourOf(category)};
}

QColor blend(const QColor& base, const QColor& tint, float share)
{
    return QColor::fromRgbF(std::lerp(base.redF(), tint.redF(), share), std::lerp(base.greenF(), tint.greenF(), share),
                            std::lerp(base.blueF(), tint.blueF(), share));
}

} // namespace opscope::ui
