mod apps;
mod features;
mod irregular;
mod markov;
mod mutations;
mod samples;

use qmal_extract::{Extractor, FeatureSet, Result};

use self::apps::{App, Class};

/// An app with something for each of Drebin's sets, in two DEX files.
fn rich_app() -> App {
    let elements = [
        ("uses-feature", "android.hardware.camera"),
        ("uses-permission", "android.permission.SEND_SMS"),
        ("activity", ".Main"),
        ("activity-alias", ".Alias"),
        ("service", "com.example.Слуга"),
        ("receiver", ".Boot"),
        ("provider", ".Store"),
        ("action", "android.intent.action.MAIN"),
        ("category", "android.intent.category.LAUNCHER"),
    ];
    let calls = [
        "Landroid/telephony/SmsManager;->sendTextMessage(Ljava/lang/String;)V",
        "Landroid/hardware/Camera;->open()V",
        "Landroid/hardware/Camera;->open()V",
        "La/b/c;->getDeviceId()V",
    ];
    let strings =
        ["see https://me:pw@shop.example.com:8080/a?b and http://10.0.0.172", "http://%s/"];
    let others = ["Ljava/lang/Runtime;->exec()V", "[Lorg/json/JSONObject;->clone()V"];
    App {
        elements: elements.map(|(tag, name)| (tag, name.into())).into(),
        code: vec![
            vec![Class::new("Lcom/example/Main;", &calls, &strings)],
            vec![Class::new("La/b/c;", &others, &["/system/bin/su"])],
        ],
    }
}

fn drebin(bytes: &[u8]) -> Result<Vec<String>> {
    names(&Extractor::new(FeatureSet::Drebin), bytes)
}

fn names(extractor: &Extractor, bytes: &[u8]) -> Result<Vec<String>> {
    Ok(extractor.extract(bytes)?.into_iter().map(|(name, _)| name.into()).collect())
}
