await sh("until [ -e go ]; do sleep 0.02; done");
state.late = 7;
return "delivered";