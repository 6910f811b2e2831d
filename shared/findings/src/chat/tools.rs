//! The model's tools in a chat. They are read-only, and limited to what the caller may see.

use async_trait::async_trait;
use llm::tools::{Arguments, Tool, Tools};
use scanners::{Severity, clipped};
use serde_json::json;

use crate::queries::Queries;
use crate::search::{Filter, Sort};
use crate::view::FindingRow;
use crate::{Caller, Error, PageRange, Result};

const ROWS: PageRange = PageRange { offset: 0, limit: 20 };

const TOOLS: [Tool; 4] = [
    Tool::new(
        "corpus_overview",
        &[],
        "Exact counts of all reports and findings, by severity and verdict",
    ),
    Tool::new(
        "find_findings",
        &["keyword", "severity", "verdict", "report_id"],
        "The exact total of the findings with all these words, or * for any, and the worst 20",
    ),
    Tool::new("list_reports", &[], "The exact total of reports, and the latest 20"),
    Tool::new("get_finding", &["id"], "All about one finding"),
];

pub(super) struct ChatTools<'a> {
    pub queries: &'a Queries,
    pub caller: &'a Caller,
}

#[async_trait]
impl Tools for ChatTools<'_> {
    fn list(&self) -> Vec<Tool> {
        TOOLS.to_vec()
    }

    async fn call(&self, name: &str, arguments: &Arguments) -> std::result::Result<String, String> {
        let outcome = match name {
            "corpus_overview" => {
                self.queries.overview(self.caller).await.map(|it| json!(it).to_string())
            }
            "find_findings" => self.find(arguments).await,
            "list_reports" => self.reports().await,
            _ => self.finding(arguments.required("id")).await,
        };
        outcome.map_err(|error| error.to_string())
    }
}

impl ChatTools<'_> {
    async fn find(&self, arguments: &Arguments) -> Result<String> {
        let given = |name| arguments.get(name).filter(|it| !["*", "any", "all"].contains(it));
        let severities = Filter::severities(given("severity").unwrap_or_default());
        let verdicts = Filter::verdicts(given("verdict").unwrap_or_default());
        let filter = Filter {
            report: given("report_id").map(str::to_owned),
            words: given("keyword").unwrap_or_default().to_owned(),
            severities: severities
                .ok_or_else(|| Error::invalid(format!("severity is {}", Severity::NAMES)))?,
            verdicts: verdicts
                .ok_or_else(|| Error::invalid(format!("verdict is {}", Filter::VERDICTS)))?,
            ..Filter::default()
        };
        let page = self.queries.find(self.caller, &filter, (Sort::Severity, true), ROWS).await?;
        Ok(format!("Total: {}\n{}", page.total, page.items.iter().map(line).collect::<String>()))
    }

    async fn reports(&self) -> Result<String> {
        let page = self.queries.reports(self.caller, ROWS).await?;
        let lines = page.items.iter().map(|it| {
            let (name, date) = (clipped(&it.name, 120), it.created_at.strftime("%F"));
            format!("{}; {name}; {:?}; {date}; {} findings\n", it.id, it.status, it.findings.total)
        });
        Ok(format!("Total: {}\n{}", page.total, lines.collect::<String>()))
    }

    async fn finding(&self, id: &str) -> Result<String> {
        let it = self.queries.finding(self.caller, id).await?;
        let decision = it.decision.map(|it| format!("Decided by {}: {}\n", it.actor, it.reason));
        let result = it.result.map(|it| format!("Retest: {}. {}\n", it.verdict, it.reason));
        let (decision, result) = (decision.unwrap_or_default(), result.unwrap_or_default());
        let taxonomy = json!({"cvss": it.content.cvss, "attack": it.content.attack});
        let (row, report, text) = (line(&it.row), it.row.report_name, it.content.text());
        Ok(format!("{row}Report: {report}\n{decision}{result}{taxonomy}\n{text}"))
    }
}

fn line(row: &FindingRow) -> String {
    let verdict = row.verdict.map_or("Untested".into(), |verdict| verdict.to_string());
    format!("{}; {}; {:?}; {verdict}\n", row.id, clipped(&row.title, 160), row.severity)
}
