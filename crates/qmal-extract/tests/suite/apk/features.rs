//! What each feature set makes of a made-up app.

use std::sync::Arc;

use qmal_core::Column;
use qmal_extract::{Apk, ColumnMatch, Extractor, FeatureSet, PermissionMap, Tag};

use super::apps::{App, Class};
use super::{drebin, names, rich_app};

fn map() -> Arc<PermissionMap> {
    let pairs = [
        ("android.telephony.smsmanager.sendtextmessage", "SEND_SMS"),
        ("Landroid/hardware/Camera;->open(I)V", "android.permission.CAMERA"),
    ];
    PermissionMap::new(pairs).unwrap().into()
}

#[test]
fn drebin_has_the_published_names() {
    let without_map = [
        "ActivityList_.Main",
        "BroadcastReceiverList_.Boot",
        "ContentProviderList_.Store",
        "HardwareComponentsList_android.hardware.camera",
        "IntentFilterList_android.intent.action.MAIN",
        "RequestedPermissionList_android.permission.SEND_SMS",
        "ServiceList_com.example.Слуга",
        "SuspiciousApiList_Landroid/telephony/SmsManager.sendTextMessage",
        "SuspiciousApiList_Ljava/lang/Runtime;->exec",
        "SuspiciousApiList_system/bin/su",
        "URLDomainList_10.0.0.172",
        "URLDomainList_shop.example.com",
    ];
    assert_eq!(drebin(&rich_app().bytes()).unwrap(), without_map);

    let extractor = Extractor::new(FeatureSet::Drebin).with_permission_map(Some(map()));
    let mut more = names(&extractor, &rich_app().bytes()).unwrap();
    more.retain(|name| !without_map.contains(&&**name));
    assert_eq!(
        more,
        [
            "RestrictedApiList_android.hardware.Camera.open",
            "UsedPermissionsList_android.permission.SEND_SMS"
        ]
    );
}

#[test]
fn every_name_is_one_that_its_set_says_it_can_produce() {
    for set in [
        FeatureSet::Drebin,
        FeatureSet::DrebinCalls,
        FeatureSet::Mamadroid,
        FeatureSet::MamadroidPackages,
    ] {
        let extractor = Extractor::new(set).with_permission_map(Some(map()));
        let features = extractor.extract(&rich_app().bytes()).unwrap();
        let columns =
            Vec::from_iter(features.iter().map(|(name, _)| Column::from(name.to_lowercase())));
        let found = ColumnMatch::of(&columns, Some(map())).unwrap();
        assert_eq!((found.extractor(), found.lacking()), (&extractor, &[][..]));
        assert!(found.row(&features).into_iter().eq(features.iter().map(|it| it.1).enumerate()));
    }
}

#[test]
fn columns_that_no_app_can_have_are_lacking() {
    let columns = [
        "activitylist_.any",
        "restrictedapilist_android.hardware.camera.open",
        "usedpermissionslist_android.permission.camera",
        "usedpermissionslist_android.permission.nfc",
        "suspiciousapilist_landroid/app/activity.finish",
        "SEND_SMS",
    ];
    let columns = columns.map(Column::from);
    assert_eq!(ColumnMatch::of(&columns, None).unwrap().lacking(), [1, 2, 3, 4, 5]);
    assert_eq!(ColumnMatch::of(&columns, Some(map())).unwrap().lacking(), [3, 4, 5]);
    assert!(ColumnMatch::of(&columns[4..], None).is_none());
}

#[test]
fn mamadroid_counts_every_call() {
    let non_zeros = |set| {
        let mut features = Extractor::new(set).extract(&rich_app().bytes()).unwrap();
        features.retain(|&(_, share)| share > 0.0);
        Vec::from_iter(features.iter().map(|(name, share)| format!("{name} {share}"))).join(", ")
    };
    assert_eq!(
        non_zeros(FeatureSet::Mamadroid),
        "self-defined>android 0.75, self-defined>obfuscated 0.25, obfuscated>java 0.5, obfuscated>json 0.5"
    );
    assert_eq!(
        non_zeros(FeatureSet::MamadroidPackages),
        "self-defined>android.hardware 0.5, self-defined>android.telephony 0.25, \
         self-defined>obfuscated 0.25, obfuscated>java.lang 0.5, obfuscated>org.json 0.5"
    );
}

#[test]
fn a_class_in_another_dex_file_is_not_external() {
    let app = Apk::parse(&rich_app().bytes()).unwrap();
    assert_eq!((app.calls.len(), app.external_calls().count()), (5, 4));
    assert_eq!(app.manifest.package(), "com.example");
    assert!(app.manifest.names(Tag::ActivityAlias).eq([".Alias"]));
    assert!(app.urls.contains("https://me:pw@shop.example.com:8080/a?b"));
}

/// Each is followed by operands that would read as a call, were it taken to be narrower.
#[test]
fn operands_and_tables_are_not_taken_for_instructions() {
    const CALL: u16 = 0x71;
    let mut preamble = vec![0x18, CALL, CALL, CALL, CALL, 0x2b, CALL, CALL, 0x8b, 0xfc, CALL, CALL];
    preamble.extend([
        0x0100, 1, CALL, 0, CALL, 0, 0x0200, 1, CALL, 0, CALL, 0, 0x0300, 1, 3, 0, CALL, CALL,
    ]);
    preamble.extend([0xfa, 0, CALL, CALL, 0x74, 0, CALL]);
    let class =
        Class { preamble, ..Class::new("Lcom/example/Main;", &["Ljava/io/File;->delete()Z"], &[]) };
    let app = Apk::parse(&App { code: vec![vec![class]], ..App::default() }.bytes()).unwrap();
    assert_eq!(app.family_calls, [("self-defined>java".into(), 3)].into());
}

#[test]
fn the_usual_json_maps_are_read() {
    for text in [
        r#"{"Landroid/hardware/Camera;-open-(I)V": ["android.permission.CAMERA"]}"#,
        r#"{"android.permission.CAMERA": [["android.hardware.camera", "open", "void", ["int"]]]}"#,
        r#"{"android.permission.CAMERA": ["android.hardware.Camera.open"], "NFC": []}"#,
        r#"{"android.hardware.Camera.open": "CAMERA"}"#,
    ] {
        let expected = PermissionMap::new([("android.hardware.Camera.open", "CAMERA")]);
        assert_eq!(PermissionMap::from_json(text).unwrap(), expected.unwrap(), "{text}");
    }
    for text in ["{}", "{\"a\": 1}", "{", r#"{"java.io.File.delete": "WRITE"}"#] {
        assert!(PermissionMap::from_json(text).is_err(), "{text}");
    }
}
