use super::rescore::adjust;
use super::*;
use crate::Verdict;

const V2: &str = "AV:N/AC:L/Au:N/C:P/I:P/A:P";
const V3: &str = "CVSS:3.1/AV:N/AC:L/PR:N/UI:N/S:U/C:H/I:H/A:H";
const V4: &str = "CVSS:4.0/AV:N/AC:L/AT:N/PR:N/UI:N/VC:H/VI:H/VA:H/SC:N/SI:N/SA:N";

fn vector(text: &str) -> Vector {
    Vector::parse(text).unwrap()
}

fn rescored(source: VectorSource, text: &str, verdict: Verdict) -> Rescoring {
    adjust(source, &vector(text), verdict, &Default::default()).unwrap()
}

#[test]
fn a_vector_as_typed_reads_as_the_clean_one() {
    for (typed, clean, score) in [
        ("(AV:N/AC:L/Au:N/C:P/I:P/A:P)", V2, 7.5),
        ("CVSS:2.0/(av:n/ac:l/au:n/c:p/i:p/a:p/E:ND)", V2, 7.5),
        ("\u{feff} cvss:3.1 / A:H/I:H/C:H/S:U/UI:N/PR:N/AC:L/AV: N/E:X/\r\n", V3, 9.8),
        ("AV:N/AC:L/AT:N/PR:N/UI:N/VC:H/VI:H/VA:H/SC:N/SI:N/SA:N/MSI:X", V4, 9.3),
        (&format!("{V4}/u:red/s:p"), &format!("{V4}/S:P/U:Red"), 9.3),
    ] {
        let vector = vector(typed);
        assert_eq!((vector.to_string().as_str(), vector.base_score()), (clean, score));
    }
}

#[test]
fn a_malformed_vector_is_refused_with_its_cause_and_remedy() {
    for (typed, message) in [
        (" ", "is empty; write it like"),
        ("9.8", "has \"9.8\" where a metric and its value belong; write"),
        ("CVSS:3.1/AV:N/AC:L/PR:N/UI:N/S:U/C:H", "lacks I, A; give all 8 base metrics of CVSS 3.1"),
        (&format!("{V3}/av:l"), "gives AV twice; keep one"),
        (&format!("{V3}/E:X/E:F"), "gives E twice"),
        (&V3.replace("AV:N", "AV:X"), "gives AV the value \"X\"; use one of N, A, L, P"),
        (&format!("{V3}/AT:N"), "\"AT\", which is not a metric of CVSS 3.1"),
        (&V3.replace("3.1", "5.0"), "has version \"5.0\"; use 2.0, 3.0, 3.1 or 4.0"),
        (&V3.replace("CVSS:3.1/", ""), "does not say its version; start it with CVSS:3.1/"),
        (&V3.repeat(100), "is longer than 1024 bytes"),
    ] {
        let error = Vector::parse(typed).unwrap_err().to_string();
        assert!(error.contains(message), "{error}");
    }
}

#[test]
fn every_listed_value_can_be_scored() {
    for clean in [V2, V3, V4].map(vector) {
        for metric in clean.version.metrics() {
            for value in metric.values.split(' ') {
                let metrics = [&clean.metrics[..], &[(metric.name, value)]].concat();
                let changed = Vector::new(clean.version, &metrics).unwrap();
                assert_eq!(vector(&changed.to_string()), changed);
            }
        }
    }
}

#[test]
fn a_temporal_product_that_is_exact_does_not_round_up() {
    let vector = vector("CVSS:3.0/AV:N/AC:L/PR:L/UI:N/S:C/C:L/I:N/A:N/RC:U");
    assert_eq!((vector.base_score(), vector.score()), (5.0, 4.6));
}

#[test]
fn only_a_clearing_lowers_the_score() {
    for text in [V2, V3, V4, &V3.replace("3.1", "3.0")] {
        let cleared = rescored(VectorSource::Advisory, text, Verdict::NotAffected);
        assert_eq!(format!("{:.1}", cleared.adjusted.score()), "0.0");
        assert!(cleared.adjusted.to_string().starts_with(text));
        for verdict in [Verdict::Inconclusive, Verdict::ProbablyAffected, Verdict::Affected] {
            let kept = rescored(VectorSource::Advisory, text, verdict);
            assert_eq!(kept.adjusted, kept.original);
            assert_eq!(kept.reasons.len(), 1);
        }
    }
}

#[test]
fn the_callers_other_metrics_survive_and_the_publishers_do_not() {
    let typed = format!("{V3}/MC:H/CR:L/E:P");
    let cleared = rescored(VectorSource::Caller, &typed, Verdict::NotAffected);
    assert_eq!(cleared.original.to_string(), V3);
    assert_eq!(cleared.adjusted.to_string(), format!("{V3}/E:P/CR:L/MC:N/MI:N/MA:N"));
    assert_eq!(cleared.reasons[1], "The caller's own metrics are kept: E:P/CR:L.");
    assert_eq!(rescored(VectorSource::Advisory, &typed, Verdict::Affected).adjusted, vector(V3));
}

#[test]
fn a_difference_that_the_formula_alone_makes_has_its_reason() {
    let text = "CVSS:3.1/AV:N/AC:L/PR:L/UI:N/S:C/C:H/I:H/A:H";
    let rescoring = rescored(VectorSource::Caller, text, Verdict::Affected);
    assert_eq!((rescoring.original.base_score(), rescoring.adjusted.score()), (9.9, 10.0));
    assert!(rescoring.reasons[1].contains("environmental formula"));
}

#[test]
#[ignore = "needs the shared data"]
fn shared_data_scores_match_the_reference_calculators() {
    let data = std::env::var("AGENTYZER_TEST_DATA").unwrap();
    let table = std::fs::read_to_string(format!("{data}/cvss/vectors.tsv")).unwrap();
    let rows: Vec<Vec<&str>> = table.lines().skip(1).map(|row| row.split('\t').collect()).collect();
    let missed: Vec<_> = (rows.iter())
        .filter(|row| {
            let vector = vector(row[0]);
            // Where a 3.x vector has no environmental metric, the table has its temporal score.
            let temporal = matches!(vector.version, Version::V3_0 | Version::V3_1)
                && vector.split().1.iter().all(|(name, _)| ["E", "RL", "RC"].contains(name));
            let overall = match temporal {
                true => score::temporal(vector.base_score(), &row[0].parse().unwrap()),
                false => vector.score(),
            };
            [vector.base_score(), overall] != [row[1], row[2]].map(|s| s.parse::<f64>().unwrap())
        })
        .collect();
    assert!(rows.len() > 1000);
    assert!(missed.is_empty(), "{missed:#?}");
}

#[test]
fn a_stated_environment_sets_each_metric_with_its_reason() {
    let environment = " Network = Internal, login=user,confidentiality=low,".parse().unwrap();
    let rescore = |source, text: &str| {
        adjust(source, &vector(text), Verdict::Affected, &environment).unwrap()
    };
    let open = "CVSS:3.1/AV:N/AC:L/PR:N/UI:N/S:U/C:H/I:H/A:H";
    let rescored = rescore(VectorSource::Advisory, open);
    assert_eq!(rescored.adjusted.to_string(), format!("{open}/CR:L/MAV:A/MPR:L"));
    assert_eq!(rescored.adjusted.score(), 7.6);
    assert_eq!(
        rescored.reasons[1],
        "MAV:A, because the operator states that the component can be reached only from an internal network."
    );

    // The flaw is already harder to reach than the component, and the caller's own metric wins.
    let local = "CVSS:3.1/AV:L/AC:L/PR:H/UI:N/S:U/C:H/I:H/A:H/CR:H";
    assert_eq!(rescore(VectorSource::Caller, local).adjusted.to_string(), local);
    let old = rescore(VectorSource::Advisory, "AV:N/AC:L/Au:N/C:P/I:P/A:P");
    assert_eq!(old.adjusted.to_string(), "AV:N/AC:L/Au:N/C:P/I:P/A:P/CR:L");
    assert_eq!(
        "network=dmz".parse::<super::Environment>().unwrap_err(),
        "network is one of internet, internal, local"
    );
}
