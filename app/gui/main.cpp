#include "core/client/cudnn_choice.h"
#include "ui/main_window.h"
#include "ui/theme.h"

#include <QApplication>
#include <QCommandLineParser>
#include <QSettings>

int main(int argc, char** argv)
{
    using namespace opscope;
    const QApplication application(argc, argv);
    QApplication::setOrganizationName("OpScope");
    QApplication::setApplicationName("OpScope");
    QApplication::setApplicationVersion(OPSCOPE_VERSION);

    QCommandLineParser parser;
    parser.setApplicationDescription(
        "Draw or open a cuDNN operation graph, and see, time and save its engine configs.");
    parser.addHelpOption();
    parser.addVersionOption();
    parser.addOption({{"t", "target"}, "As for the command line: gpu, sm89, h100 and so on.", "target"});
    parser.addOption({"cudnn", "Another cuDNN: a path, or a release to download.", "cudnn"});
    parser.addPositionalArgument("file", "A graph, results or a plan. With none, an example opens.", "[file]");
    parser.process(application);
    const auto target = resolveTarget(parser.value("target").toStdString());
    const auto say = [](const std::string& message) { std::fprintf(stderr, "opscope-gui: %s\n", message.c_str()); };
    if (parser.isSet("target") && !target) {
        say(target.error().message);
        return 2;
    }
    const auto settings =
        parser.isSet("cudnn") ? withCudnn({}, parser.value("cudnn").toStdString(), {}, say) : WorkerSettings();
    if (!settings) {
        say(settings.error().message);
        return settings.error().fault == Fault::Input ? 2 : 3;
    }

    ui::Theme::apply(QSettings().value("dark", ui::Theme::isDark()).toBool());
    ui::MainWindow window(*settings);
    window.files().openPath(parser.positionalArguments().value(0, ":/examples/conv_scale_bias_relu.opscope"));
    if (parser.isSet("target")) {
        window.inquiry().setTarget(*target);
    }
    window.show();
    return QApplication::exec();
}
