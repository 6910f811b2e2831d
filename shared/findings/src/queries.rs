//! Reading, listing and counting reports and findings.

use std::cmp::Ordering;

use serde::Serialize;
use utoipa::ToSchema;

use crate::counts::FindingCounts;
use crate::event_log::{EventLog, ReportState};
use crate::ids::{parse_finding_id, parse_retest_id};
use crate::page::page_type;
use crate::search::{Filter, Sort};
use crate::types::{Event, ReportStatus};
use crate::view::{FindingDetail, FindingRow, Report, RetestSession};
use crate::{Caller, Error, PageRange, Result};

page_type!(ReportPage of Report);
page_type!(FindingPage of FindingRow);
page_type!(EventPage of Event);

#[derive(Serialize, ToSchema)]
pub struct Overview {
    pub reports: usize,
    pub extracting: usize,
    pub failed: usize,
    pub findings: FindingCounts,
}

/// Read-only queries on reports, findings and retests.
#[derive(Clone)]
pub struct Queries {
    pub(crate) log: EventLog,
}

impl Queries {
    pub async fn overview(&self, caller: &Caller) -> Result<Overview> {
        let reports = self.log.states(caller, None).await?;
        let with = |status| reports.iter().filter(|report| report.status == status).count();
        Ok(Overview {
            reports: reports.len(),
            extracting: with(ReportStatus::Extracting),
            failed: with(ReportStatus::Failed),
            findings: FindingCounts::of(reports.iter().flat_map(|report| &report.findings)),
        })
    }

    /// Newest first.
    pub async fn reports(&self, caller: &Caller, range: PageRange) -> Result<ReportPage> {
        let reports = self.log.states(caller, None).await?;
        Ok(ReportPage {
            total: reports.len(),
            items: range.of(reports).map(|it| it.view()).collect(),
        })
    }

    /// Newest first.
    pub async fn events(
        &self,
        caller: &Caller,
        report: &str,
        range: PageRange,
    ) -> Result<EventPage> {
        let events = &self.log.state(caller, report).await?.events;
        let items = range.of(events.iter().rev()).map(|event| (**event).clone()).collect();
        Ok(EventPage { total: events.len(), items })
    }

    /// The sort is stable, so pages neither overlap nor skip.
    pub async fn find(
        &self,
        caller: &Caller,
        filter: &Filter,
        (sort, descending): (Sort, bool),
        range: PageRange,
    ) -> Result<FindingPage> {
        let (patterns, mut found) = (filter.patterns()?, Vec::new());
        let reports = self.log.states(caller, filter.report.as_deref()).await?;
        for report in &reports {
            let admitted = report
                .indexes(|finding| filter.admits(&report.name, finding, &patterns))
                .into_iter();
            found.extend(admitted.map(|at| (sort.key(at, &report.findings[at]), report, at)));
        }
        let directed = if descending { Ordering::reverse } else { std::convert::identity };
        found.sort_by(|a, b| directed(a.0.cmp(&b.0)));
        let total = found.len();
        let rows = range.of(found).map(|(_, report, index)| report.row(index));
        Ok(FindingPage { total, items: rows.collect::<Result<_>>()? })
    }

    pub async fn report(&self, caller: &Caller, id: &str) -> Result<Report> {
        match self.log.state(caller, id).await {
            Err(error @ Error::Damaged { .. }) => Ok(ReportState::damaged(id, &error).view()),
            state => Ok(state?.view()),
        }
    }

    pub async fn finding(&self, caller: &Caller, id: &str) -> Result<FindingDetail> {
        let (report, index) = parse_finding_id(id)?;
        self.log.state(caller, report).await?.detail(index)
    }

    pub async fn session(&self, caller: &Caller, id: &str) -> Result<RetestSession> {
        let (report, index, number) = parse_retest_id(id)?;
        self.log.state(caller, report).await?.session(index, number)
    }

    /// The ids of the reports that cannot be read.
    pub async fn damaged_reports(&self) -> Result<Vec<String>> {
        let all = self.log.states(&Caller::worker(), None).await?;
        Ok(all.iter().filter(|it| it.damaged).map(|it| it.id.clone()).collect())
    }
}
