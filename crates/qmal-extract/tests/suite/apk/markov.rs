use qmal_extract::MarkovChain;

#[test]
fn a_method_takes_the_state_of_its_longest_known_package() {
    let families = MarkovChain::families();
    for (method, state) in [
        ("<java.lang.Throwable: java.lang.String getMessage()>", Some("java")),
        ("Ljavax/crypto/Cipher;->doFinal([B)[B", Some("javax")),
        ("com.google.ads.AdView", Some("google")),
        ("com.googlecode.Tool", Some("self-defined")),
        ("<com.fa.c.b: void d()>", Some("obfuscated")),
        ("com.fa.Main.b", Some("self-defined")),
        ("org.json.JSONObject", None),
    ] {
        assert_eq!(families.state(method), state, "{method}");
    }
    let packages = MarkovChain::packages(["android.os", "android.os.storage"]).unwrap();
    assert_eq!(packages.state("android.os.storage.Volume"), Some("android.os.storage"));
    assert_eq!(packages.state("android.os.health.Stats"), Some("android.os"));
    assert!(MarkovChain::packages(["java.io", "java.io"]).is_err());
}

#[test]
fn each_callers_shares_sum_to_one() {
    let calls = |sms| {
        let mut calls = vec![("org.app.Main", "java.io.File"), ("java.io.File", "java.io.Path")];
        calls.extend(vec![("org.app.Main", "android.telephony.Sms"); sms]);
        calls.push(("org.app.Main", "junit.framework.Test"));
        calls
    };
    let data = MarkovChain::families().features((0..40).map(calls).chain([Vec::new()])).unwrap();
    let named = |(column, share): (usize, f64)| (data.columns()[column].name(), share);
    let cells: Vec<_> = data.features().row(3).non_zeros().map(named).collect();
    assert_eq!(
        cells,
        [("java>java", 1.0), ("self-defined>android", 0.75), ("self-defined>java", 0.25)]
    );
    assert_eq!(data.features().row(40).non_zeros().count(), 0);
}
