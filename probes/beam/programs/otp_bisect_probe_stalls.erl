%% Collections and schedules that took long. This takes over the VM's one system monitor.
-module(otp_bisect_probe_stalls).

-export([start/0, report/2]).

-define(THRESHOLDS_MS, [{long_gc, 2}, {long_schedule, 10}]).
-define(ROWS, 10).

-spec start() -> pid().
start() ->
    Monitor = spawn_opt(fun() -> listen(#{}) end, [link, {priority, high}]),
    erlang:system_monitor(Monitor, ?THRESHOLDS_MS),
    Monitor.

-spec report(pid(), otp_bisect_probe:moment()) -> [otp_bisect_probe:line()].
report(Monitor, _Moment) ->
    Monitor ! {report, self()},
    Events = receive {Monitor, ByPlace} -> maps:to_list(ByPlace) end,
    case erlang:system_monitor() of
        {Monitor, _} ->
            lists:append([counters(Kind, Events) || {Kind, _} <- ?THRESHOLDS_MS]) ++ rows(Events);
        _TakenByTheWorkload ->
            []
    end.

listen(Events) ->
    receive
        {monitor, Who, Kind, Info} ->
            Ms = proplists:get_value(timeout, Info),
            Add = fun({Count, Total, Longest}) -> {Count + 1, Total + Ms, max(Longest, Ms)} end,
            listen(maps:update_with({Kind, place(Who, Info)}, Add, {1, Ms, Ms}, Events));
        {report, From} ->
            From ! {self(), Events},
            listen(Events)
    end.

place(Port, _Info) when is_port(Port) ->
    port;
place(Pid, Info) ->
    case proplists:get_value(in, Info) of
        {_, _, _} = Function -> Function;
        _ -> otp_bisect_probe_processes:kind(Pid)
    end.

counters(Kind, Events) ->
    {Counts, Totals, Longest} = lists:unzip3([Sums || {{K, _}, Sums} <- Events, K =:= Kind]),
    [
        {total, [Kind, count], count, lists:sum(Counts)},
        {total, [Kind, seconds], seconds, lists:sum(Totals) / 1000},
        {level, [Kind, longest], seconds, lists:max([0 | Longest]) / 1000}
    ].

rows(Events) ->
    Sorted = lists:sort([
        {-Total, [Place, Kind, Count, Total, Longest]}
     || {{Kind, Place}, {Count, Total, Longest}} <- Events
    ]),
    [{row, stalls, Cells} || {_, Cells} <- lists:sublist(Sorted, ?ROWS)].
