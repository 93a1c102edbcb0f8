// ECharts is called in one place, and is left untyped.
export declare const echarts: any;
