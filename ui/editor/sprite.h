#pragma once

#include <QRectF>

#include <functional>

class QPainter;

namespace opscope::ui {

/// Draws on screen through a kept picture: copying one is several times quicker than filling smooth curves again.
/// `key` is a hash of all that `draw` depends on but the zoom, and `bounds` must hold all that it draws. The painter's
/// origin moves to the nearest pixel, so that one picture serves at any place.
void drawSprite(QPainter& painter, std::size_t key, const QRectF& bounds, const std::function<void(QPainter&)>& draw);

} // namespace opscope::ui
