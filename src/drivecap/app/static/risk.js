// The levels of an event's risk, which are those of `maneuvers.risk`.
const [HARSH, INCIDENT] = [0.5, 0.7];

export const LEAST_RISK = 0.05;
export const levelOf = (risk) => (risk >= INCIDENT ? "incident" : risk >= HARSH ? "harsh" : "routine");
