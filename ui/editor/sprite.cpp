#include "ui/editor/sprite.h"

#include <QPainter>
#include <QPixmapCache>

namespace opscope::ui {

void drawSprite(QPainter& painter, const QString& key, const QRectF& bounds, const std::function<void(QPainter&)>& draw)
{
    // Few things as large as this are in view at once, and each would push many others out of the cache.
    constexpr double mostPixels = 250'000;
    const QTransform place = painter.worldTransform();
    const double density = painter.device()->devicePixelRatio();
    const double scale = place.m11() * density;
    // An exported picture is drawn once.
    if (painter.device()->devType() != QInternal::Widget ||
        bounds.width() * bounds.height() * scale * scale > mostPixels) {
        draw(painter);
        return;
    }
    const QRect area = QTransform::fromScale(scale, scale).mapRect(bounds).toAlignedRect().adjusted(-1, -1, 1, 1);
    const QString name = QString("%1 at %2/%3").arg(key, QString::number(scale), QString::number(density));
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
    const QPoint origin = (place.map(QPointF()) * density).toPoint();
    painter.setWorldTransform({});
    painter.drawPixmap(QPointF(origin + area.topLeft()) / density, sprite);
    painter.setWorldTransform({place.m11(), 0, 0, place.m22(), origin.x() / density, origin.y() / density});
}

} // namespace opscope::ui
