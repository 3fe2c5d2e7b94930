#include "ui/editor/sprite.h"

#include <QPainter>
#include <QPixmapCache>

namespace opscope::ui {

void drawSprite(QPainter& painter, std::size_t key, const QRectF& bounds, const std::function<void(QPainter&)>& draw)
{
    // An exported picture is drawn once.
    if (painter.device()->devType() != QInternal::Widget) {
        draw(painter);
        return;
    }
    const QTransform place = painter.worldTransform();
    const double density = painter.device()->devicePixelRatio();
    const double scale = place.m11() * density;
    const QPoint origin = (place.map(QPointF()) * density).toPoint();
    QRect area = QTransform::fromScale(scale, scale).mapRect(bounds).toAlignedRect().adjusted(-1, -1, 1, 1);
    const QSize view = QSize(painter.device()->width() + 1, painter.device()->height() + 1) * density;
    if (area.width() > view.width() || area.height() > view.height()) {
        area &= QRect(-origin, view);
    }
    // Few things as large as this are in view at once, and each would push many others out of the cache.
    constexpr int mostPixels = 250'000;
    if (area.isEmpty() || area.width() * area.height() > mostPixels) {
        draw(painter);
        return;
    }
    const QString name = QString::number(qHashMulti(key, scale, density, area), 36);
    QPixmap sprite;
    if (!QPixmapCache::find(name, &sprite)) {
        sprite = QPixmap(area.size());
        sprite.fill(Qt::transparent);
        QPainter own(&sprite);
        own.setRenderHints(painter.renderHints());
        own.translate(-area.topLeft());
        own.scale(scale, scale);
        draw(own);
        own.end();
        sprite.setDevicePixelRatio(density);
        QPixmapCache::insert(name, sprite);
    }
    painter.setWorldTransform({});
    painter.drawPixmap(QPointF(origin + area.topLeft()) / density, sprite);
    painter.setWorldTransform({place.m11(), 0, 0, place.m22(), origin.x() / density, origin.y() / density});
}

} // namespace opscope::ui
