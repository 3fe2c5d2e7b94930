#include "tests/support/window.h"
#include "ui/panels/run_models.h"

#include <QApplication>
#include <QCheckBox>
#include <QLabel>
#include <QLineEdit>
#include <QMimeData>
#include <QStatusBar>

using namespace opscope;
using namespace opscope::test;

namespace {

const QString example = ":/examples/conv_scale_bias_relu.opscope";

QStringList wireLabels(const Window& window)
{
    QStringList labels;
    for (QGraphicsItem* item : window.canvas().items()) {
        if (const auto* wire = qgraphicsitem_cast<ui::WireItem*>(item)) {
            labels << wire->label();
        }
    }
    return labels;
}

} // namespace

class EditorTest : public QObject {
    Q_OBJECT
    std::unique_ptr<Window> m_window;

    Window& withExample()
    {
        m_window->files().openPath(example);
        QCoreApplication::processEvents();
        return *m_window;
    }

private slots:
    void init() { m_window = std::make_unique<Window>(); }
    void cleanup() { m_window.reset(); }

    void drawsAFusedConvolutionAndSeesItsConfigs()
    {
        Window& window = *m_window;
        window.photograph("empty");
        const Id conv = window.addFromPalette("Convolution");
        const Id scale = window.addFromPalette("Multiply");
        const Id bias = window.addFromPalette("Add");
        const Id relu = window.addFromPalette("ReLU");
        window.clickButton("fit");
        QCOMPARE(window.verdict(), "Invalid");
        window.drag(window.portPoint(conv, "Y", false), window.portPoint(scale, "IN_0", true));
        window.drag(window.portPoint(scale, "OUT_0", false), window.portPoint(bias, "IN_0", true));
        window.drag(window.portPoint(relu, "IN_0", true), window.portPoint(bias, "OUT_0", false));
        window.giveInput(conv, "X", "8x32x16x16");
        window.giveInput(conv, "W", "64x32x3x3");
        window.photograph("unfinished");
        window.giveInput(scale, "IN_1", "1x64x1x1");
        window.giveInput(bias, "IN_1", "[1, 64, 1, 1]");
        window.clickCanvas(window.boxPoint(conv));
        window.type("pre_padding", "1");

        QVERIFY(window.waitForAnswer());
        VERIFY_CONTAINS(window.verdict(), "Supported on NVIDIA H100");
        QVERIFY(window.inquiry().run()->firstWorking() != nullptr);
        QCOMPARE(window.table().model()->rowCount(), std::ssize(window.inquiry().run()->configs));
        QVERIFY(window.cell(0, ui::ConfigModel::Tag).startsWith("eng"));
        QCOMPARE(wireLabels(window).count("8x64x16x16\nf32 NHWC"), 3);
        QCOMPARE(wireLabels(window).count("8x64x16x16\nf16 NHWC"), 1);
        window.clickButton("tidy");
        window.photograph("drawn");
    }

    void movesABoxInOneUndoStepWithoutAskingAgain()
    {
        Window& window = withExample();
        const Id node = window.nodeNamed("scale");
        const Graph before = window.graph();
        QVERIFY(QTest::qWaitFor([&] { return window.inquiry().run().has_value(); }, 120'000));
        window.drag(window.boxPoint(node), window.boxPoint(node) + QPoint(0, -30));
        QVERIFY(window.graph().nodes.at(node).position->y < before.nodes.at(node).position->y - 20);
        QVERIFY(window.inquiry().run().has_value());
        QCOMPARE(window.document().undoStack().count(), 1);
        QTest::keySequence(&window.canvas(), QKeySequence::Undo);
        QVERIFY(window.graph() == before);
    }

    void deletesAndMarksTheNodeThatIsLeftWanting()
    {
        Window& window = withExample();
        const Graph before = window.graph();
        window.clickCanvas(window.boxPoint(window.nodeNamed("bias")));
        QTest::keyClick(&window.canvas(), Qt::Key_Delete);
        QCOMPARE(window.graph().nodes.size(), 3U);
        VERIFY_CONTAINS(window.canvas().graphScene().box(window.nodeNamed("relu"))->problems().join(' '),
                        "nothing connected to IN_0");
        QCOMPARE(window.table().model()->rowCount(), 0);
        window.clickButton("undo");
        QVERIFY(window.graph() == before);
        window.clickButton("redo");
        QCOMPARE(window.graph().nodes.size(), 3U);
    }

    void unplugsAndReplugsWires()
    {
        Window& window = withExample();
        const Id relu = window.nodeNamed("relu");
        const Id scale = window.nodeNamed("scale");
        window.clickCanvas(window.portPoint(relu, "IN_0", true));
        QCOMPARE(window.document().undoStack().count(), 0);
        window.drag(window.portPoint(relu, "IN_0", true), {5, 5});
        QVERIFY(window.graph().nodes.at(relu).inputs.empty());
        window.drag(window.portPoint(scale, "OUT_0", false), window.portPoint(relu, "IN_0", true));
        QCOMPARE(window.graph().nodes.at(relu).inputs.at("IN_0"), window.graph().nodes.at(scale).outputs.at("OUT_0"));

        window.clickCanvas(
            (window.portPoint(window.nodeNamed("conv"), "Y", false) + window.portPoint(scale, "IN_0", true)) / 2);
        QTest::keyClick(&window.canvas(), Qt::Key_Delete);
        QVERIFY(!window.graph().nodes.at(scale).inputs.contains("IN_0"));
    }

    void refusesALoopAndSaysWhy()
    {
        Window& window = withExample();
        window.drag(window.portPoint(window.nodeNamed("relu"), "OUT_0", false),
                    window.portPoint(window.nodeNamed("conv"), "X", true));
        QCOMPARE(window.document().undoStack().count(), 0);
        VERIFY_CONTAINS(window.statusBar()->currentMessage(), "loop");
    }

    void keepsBadTextInItsFieldWithTheReason()
    {
        Window& window = withExample();
        window.clickCanvas(window.boxPoint(window.nodeNamed("conv")));
        window.type("stride", "<b>two");
        QCOMPARE(window.document().undoStack().count(), 0);
        const auto& problem = window.find<QLabel>("strideProblem");
        QVERIFY(problem.isVisible() && problem.textFormat() == Qt::PlainText);
        VERIFY_CONTAINS(problem.text(), "'<b>two' is not a list");
        window.type("stride", "2");
        QVERIFY(!problem.isVisible());
        QVERIFY(wireLabels(window).contains("8x64x8x8\nf16 NHWC"));
        window.clickButton("undo");
        QCOMPARE(window.find<QLineEdit>("stride").text(), "");
    }

    void textThatIsLeftUnconfirmedIsKept()
    {
        Window& window = withExample();
        const Id conv = window.nodeNamed("conv");
        window.clickCanvas(window.boxPoint(conv));
        auto& field = window.find<QLineEdit>("dilation");
        QTest::mouseClick(&field, Qt::LeftButton);
        QTest::keyClicks(&field, "2");
        window.clickCanvas(window.boxPoint(window.nodeNamed("relu")));
        QVERIFY(attribute<Shape>(window.graph().nodes.at(conv), "dilation") == Shape{2});
        QCOMPARE(window.canvas().graphScene().selectedId(), window.nodeNamed("relu"));
    }

    void aSettingBringsItsPorts()
    {
        Window& window = *m_window;
        auto& search = window.find<QLineEdit>("paletteSearch");
        QTest::keyClicks(&search, "atten");
        QTest::keyClick(&search, Qt::Key_Return);
        const Id node = window.nodeNamed("attention");
        QTest::mouseClick(&window.find<QCheckBox>("generate_stats"), Qt::LeftButton, {}, {6, 6});
        QVERIFY(window.graph().nodes.at(node).outputs.contains("Stats"));
        const auto ports = window.canvas().graphScene().box(node)->ports().size();
        window.type("dropout_probability", "0.1");
        QCOMPARE(window.canvas().graphScene().box(node)->ports().size(), ports + 2);
    }

    void addsWhatIsDroppedFromThePalette()
    {
        QMimeData payload;
        payload.setData(ui::operationMimeType, "matmul");
        QDragEnterEvent enter({200, 100}, Qt::CopyAction, &payload, Qt::LeftButton, {});
        QDropEvent drop({200, 100}, Qt::CopyAction, &payload, Qt::LeftButton, {});
        QCoreApplication::sendEvent(m_window->canvas().viewport(), &enter);
        QCoreApplication::sendEvent(m_window->canvas().viewport(), &drop);
        QCOMPARE(m_window->canvas().itemAt(200, 100),
                 m_window->canvas().graphScene().box(m_window->nodeNamed("matmul")));
    }
};

QTEST_MAIN(EditorTest)
#include "tst_editor.moc"
